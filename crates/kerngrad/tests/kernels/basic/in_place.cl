// The input is overwritten, twice.
// grid: 32*N
// group: 16
// large: 8192
// wrt: x a
// of: x
// x = uniform(0.5, 1.5, 32*N)
// a = uniform(0.5, 1.5, 32*N)
kernel void k(global float* x, global const float* a) {
  int i = get_global_id(0);
  x[i] = x[i] * x[i] * a[i];
  x[i] = sin(x[i]) * x[i];
}
