// Every work-item reads the same weights and the same by-value scalar.
// grid: 256*N
// group: 64
// large: 1024
// wrt: w scale
// of: y
// x = uniform(-1, 1, 256*N)
// w = uniform(-1, 1, 3)
// scale = 1.5
// y = zeros(256*N)
kernel void k(global const float* x, global const float* w, float scale, global float* y) {
  int i = get_global_id(0);
  y[i] = scale * tanh(w[0] + x[i] * (w[1] + x[i] * w[2]));
}
