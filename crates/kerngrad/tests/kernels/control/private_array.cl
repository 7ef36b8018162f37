// An insertion sort in a private array.
// grid: 8*N
// group: 8
// large: 512
// wrt: x
// of: y
// x = uniform(-1, 1, 56*N)
// y = zeros(8*N)
// n = 7
kernel void k(global const float* x, global float* y, int n) {
  float sorted[8];
  for (int j = 0; j < n; j++) {
    float v = x[get_global_id(0) * n + j];
    int at = j;
    for (; at > 0 && sorted[at - 1] > v; at--) sorted[at] = sorted[at - 1];
    sorted[at] = v;
  }
  for (int j = 1; j < n; j++) sorted[j] *= 1.0f + sorted[j - 1];
  y[get_global_id(0)] = sorted[n / 2] + sorted[n - 1];
}
