// Addresses as integers, in the initial values of variables, and in a private table of any size.
// grid: 16
// group: 8
// wrt: x
// of: y
// std: CL2.0
// x = uniform(0.5, 1.5, 16)
// y = zeros(16)
#ifdef ORACLE
kernel void k(global const float* x, global float* y) {
  int i = get_global_id(0), chosen = 7 * i % 100;
  float weights[2][2] = {{1.0f, 2.0f}, {3.0f, 4.0f}};
  float entry = chosen % 3 ? x[chosen % 16] : cos(x[i]);
  y[i] = weights[i % 2][i / 8] * x[i - i % 4] * entry * (i % 2 ? 7.0f : 6.0f);
}
#else
constant float low[2] = {1.0f, 2.0f}, high[2] = {3.0f, 4.0f};
constant float* constant weights[2] = {low, high};
global float gains[3] = {5.0f, 6.0f, 7.0f};
global float* later_gains = gains + 1;

const float* rounded_down(const float* p, size_t bytes) {
  return (const float*)((uintptr_t)p & ~(bytes - 1));
}

kernel void k(global const float* x, global float* y) {
  int i = get_global_id(0);
  float own = cos(x[i]);
  const float* table[100];
  for (int j = 0; j < 100; j++) table[j] = j % 3 ? (const float*)(x + j % 16) : (const float*)&own;
  y[i] = weights[i % 2][i / 8] * *rounded_down(x + i, 16) * *table[7 * i % 100] * later_gains[i % 2];
}
#endif
