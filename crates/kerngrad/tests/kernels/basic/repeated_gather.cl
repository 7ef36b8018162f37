// An index table that repeats.
// grid: 128*N
// group: 32
// large: 1024
// wrt: x
// of: y
// x = uniform(0.5, 2, 9*N)
// index = integers(0, 9, 128*N)
// y = zeros(128*N)
kernel void k(global const float* x, global const int* index, global float* y) {
  int i = get_global_id(0);
  y[i] = log(x[index[i]]) * x[i / 16];
}
