// The pitch is smaller than the row, so the usual 2-D index collides at run time.
// grid: 16 8*N
// group: 8 4
// large: 2048
// wrt: x
// of: y
// x = uniform(-1, 1, 44*N)
// y = zeros(128*N)
// pitch = 4
kernel void k(global const float* x, global float* y, int pitch) {
  float v = x[get_global_id(1) * pitch + get_global_id(0)];
  y[get_global_id(1) * get_global_size(0) + get_global_id(0)] = v * v;
}
