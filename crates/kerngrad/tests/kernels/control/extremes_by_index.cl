// Running extrema in the forms that need no history, some of which keep their first value.
// grid: 16
// group: 8
// wrt: x first
// of: y
// x = uniform(-1, 1, 16, 9)
// first = uniform(0.3, 1, 16)
// y = zeros(16, 5)
// n = 9

kernel void k(global const float* x, global const float* first, global float* y, int n) {
  int i = get_global_id(0);
  float most = first[i], least = -first[i], masked = first[i], tested = first[i], before = 0.0f;
  for (int j = 0; j < n; j++) {
    most = fmax(most, x[i * n + j]);
    least = fmin(sin(x[i * n + j]), least);
    if ((i + j) % 3 != 0) masked = fmax(masked, x[i * n + j] * first[i]);
  }
  for (int j = i % 4; j < n; j += 2) {
    before = tested;
    if (x[i * n + j] > tested) tested = x[i * n + j] + 0.125f * x[j];
  }
  y[5 * i] = most;
  y[5 * i + 1] = least;
  y[5 * i + 2] = masked;
  y[5 * i + 3] = tested;
  y[5 * i + 4] = i % 2 ? before : 0.0f;
}
