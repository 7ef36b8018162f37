// Compare-and-swap loops that add a fused product, or several terms.
// grid: 16
// group: 8
// wrt: x y
// of: y
// x = uniform(-1, 1, 16)
// y = uniform(-1, 1, 2)
#ifdef ORACLE
kernel void k(global const float* x, global float* y) {
  if (get_global_id(0) > 0) return;
  for (int i = 0; i < 16; i++) {
    y[0] += x[i] * x[15 - i];
    y[1] += sin(x[i]) - x[15 - i] * x[15 - i];
  }
}
#else
#define UPDATE(at, next) \
  do old = as_float(atomic_or((global int*)(at), 0)); \
  while (atomic_cmpxchg((global int*)(at), as_int(old), as_int(next)) != as_int(old))

kernel void k(global const float* x, global float* y) {
  float a = x[get_global_id(0)], b = x[15 - get_global_id(0)], old;
  UPDATE(y, fma(a, b, old));
  UPDATE(y + 1, sin(a) + old - b * b);
}
#endif
