// A solver that overwrites its global inputs in loops of run-time length.
// grid: 4*N
// group: 4
// large: 8192
// wrt: diagonal rhs
// of: rhs
// diagonal = uniform(3, 4, 28*N)
// rhs = uniform(-1, 1, 28*N)
// n = 7
kernel void k(global float* diagonal, global float* rhs, int n) {
  diagonal += n * get_global_id(0);
  rhs += n * get_global_id(0);
  for (int j = 1; j < n; j++) { float m = 1.0f / diagonal[j - 1]; diagonal[j] -= m; rhs[j] -= m * rhs[j - 1]; }
  rhs[n - 1] /= diagonal[n - 1];
  for (int j = n - 2; j >= 0; j--) rhs[j] = (rhs[j] - rhs[j + 1]) / diagonal[j];
}
