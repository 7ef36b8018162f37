// A loop of run-time length that only accumulates.
// grid: 16*N
// group: 8
// large: 4096
// wrt: a x
// of: y
// a = uniform(-1, 1, 16*11*N)
// x = uniform(-1, 1, 11)
// y = zeros(16*N)
// n = 11
kernel void k(global const float* a, global const float* x, global float* y, int n) {
  int i = get_global_id(0);
  float sum = 0.0f;
  for (int j = 0; j < n; j++) sum += a[i * n + j] * x[j];
  y[i] = sum * sum;
}
