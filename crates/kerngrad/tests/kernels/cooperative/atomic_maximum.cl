// A maximum across work-groups. The last bin keeps its initial value.
// grid: 32*N
// group: 8
// large: 16
// wrt: x top
// of: top
// x = uniform(-1, 1, 32*N)
// top = np.float32([-2, -2, -2, 5])
// n = 32*N
#ifdef ORACLE
kernel void k(global const float* x, global float* top, int n) {
  if (get_global_id(0) > 0) return;
  for (int i = 0; i < n; i++) top[i % 4] = fmax(top[i % 4], x[i] * x[i] + 0.5f * x[i]);
}
#else
kernel void k(global const float* x, global float* top, int n) {
  int i = get_global_id(0);
  volatile global int* at = (volatile global int*)top + i % 4;
  float value = x[i] * x[i] + 0.5f * x[i];
  int old = atomic_or(at, 0), expected;
  do {
    expected = old;
    old = atomic_cmpxchg(at, expected, as_int(fmax(as_float(expected), value)));
  } while (old != expected);
}
#endif
