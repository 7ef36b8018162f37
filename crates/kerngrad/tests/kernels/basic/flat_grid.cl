// An index that ignores one dimension of the launch, so it is not owned by one work-item.
// grid: 16 8*N
// group: 8 4
// large: 2048
// wrt: row x
// of: y
// row = uniform(-1, 1, 16)
// x = uniform(-1, 1, 128*N)
// y = zeros(128*N)
// pitch = 16
kernel void k(global const float* row, global const float* x, global float* y, int pitch) {
  int i = get_global_id(1) * pitch + get_global_id(0);
  y[i] = sin(row[get_global_id(0)] * x[i]);
}
