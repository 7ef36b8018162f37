// Maxima taken by integer atomics on the bits of floats: of magnitudes, and by sign.
// grid: 32
// group: 8
// wrt: x top
// of: top
// x = uniform(-1, 1, 32)
// top = np.float32([0.1, 5, -9, -9])
#ifdef ORACLE
kernel void k(global const float* x, global float* top) {
  if (get_global_id(0) > 0) return;
  for (int i = 0; i < 32; i++) {
    top[i % 2] = fmax(top[i % 2], fabs(sin(x[i])));
    top[2 + i % 2] = fmax(top[2 + i % 2], x[i] - 2 * (i % 2));
  }
}
#else
kernel void k(global const float* x, global float* top) {
  int i = get_global_id(0);
  atomic_max((global uint*)top + i % 2, as_uint(fabs(sin(x[i]))));
  float v = x[i] - 2 * (i % 2);
  if (v >= 0) atomic_max((global int*)top + 2 + i % 2, as_int(v));
  else atomic_min((global uint*)top + 2 + i % 2, as_uint(v));
}
#endif
