// The smallest kernel.
// grid: 32*N
// group: 16
// large: 8192
// wrt: x
// of: y
// x = uniform(-4, 4, 32*N)
// y = zeros(32*N)
kernel void k(global float* x, global float* y) {
  size_t i = get_global_id(0);
  y[i] = x[i] * x[i];
}
