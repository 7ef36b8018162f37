// An infinite factor under a zero derivative, where plain products would give NaN.
// grid: 16
// group: 8
// wrt: x
// of: y
// x = uniform(0.5, 1.5, 16)
// y = zeros(16)
// n = 9
kernel void k(global const float* x, global float* y, int n) {
  int i = get_global_id(0);
  float a = x[i], sum = 0.0f;
  for (int j = 0; j < n; j++) sum += a * fmin(a * a / (float)j, 0.7f);
  y[i] = sum;
}
