// Checkpointed loops: a stride, a count down, a remainder of each size, and no trips at all.
// grid: 72*N
// group: 8
// large: 256
// wrt: x
// of: y
// x = uniform(0.3, 0.9, 72*N)
// y = zeros(72*N)
kernel void k(global const float* x, global float* y) {
  int i = get_global_id(0), n = i % 72;
  float a = x[i], p = a, q = 0.5f;
  for (int j = -3; j < 3 * n - 3; j += 3) p += 0.0001f * j * (a - p * p);
  for (int j = n; j > 0; j--) q += 0.001f * j * (p - q * q);
  y[i] = p * q;
}
