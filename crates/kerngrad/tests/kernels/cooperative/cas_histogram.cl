// The usual compare-and-swap loop for adding floats.
// grid: 64*N
// group: 16
// large: 256
// wrt: x
// of: bins
// x = uniform(-1, 1, 64*N)
// bin = integers(0, 5, 64*N)
// bins = zeros(5)
#ifdef ORACLE
kernel void k(global const float* x, global const int* bin, global float* bins) {
  if (get_global_id(0) == 0) for (int i = 0; i < get_global_size(0); i++) bins[bin[i]] += exp(x[i]);
}
#else
void add(volatile global float* at, float value) {
  union { uint bits; float real; } old, next;
  do { old.bits = atomic_or((volatile global uint*)at, 0); next.real = old.real + value; }
  while (atomic_cmpxchg((volatile global uint*)at, old.bits, next.bits) != old.bits);
}

kernel void k(global const float* x, global const int* bin, global float* bins) {
  add(bins + bin[get_global_id(0)], exp(x[get_global_id(0)]));
}
#endif
