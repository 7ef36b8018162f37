// What the reference calls in place of built-ins that a driver may lack or that would round.
// `pool` is local memory of the kernel, G is the group's size, and S that of a sub-group.

#define reference_vload_half(at, from) (from)[at]
#define reference_vstore_half(value, at, to) ((to)[at] = (value))

#define reference_atomic_fetch_add_explicit(at, value, order, scope) reference_add(at, value)
#define reference_atomic_double double
void reference_add(volatile global double* at, double value) {
  volatile global ulong* bits = (volatile global ulong*)at;
  ulong old;
  do old = atom_add(bits, 0UL);
  while (atom_cmpxchg(bits, old, as_ulong(as_double(old) + value)) != old);
}

enum { SUM, LEAST, MOST };

// Combines the values of the work-items from `start` up to `end`.
double fold(local double* pool, int how, double value, int start, int end) {
  barrier(CLK_LOCAL_MEM_FENCE);
  pool[get_local_id(0)] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  double result = how == SUM ? 0.0 : how == LEAST ? HUGE_VAL : -HUGE_VAL;
  for (int j = max(start, 0); j < min(end, G); j++) {
    result = how == SUM ? result + pool[j] : how == LEAST ? fmin(result, pool[j]) : fmax(result, pool[j]);
  }
  return result;
}

double pick(local double* pool, double value, int from) {
  return fold(pool, SUM, value, from, from + 1);
}

#define FIRST (l / S * S)
#define reference_get_sub_group_local_id() ((uint)(l % S))
#define reference_get_sub_group_size() ((uint)min(S, G - FIRST))
#define reference_get_max_sub_group_size() ((uint)S)

#define reference_work_group_any(v) (fold(pool, SUM, (v) != 0, 0, G) > 0)
#define reference_work_group_reduce_add(v) fold(pool, SUM, v, 0, G)
#define reference_work_group_reduce_min(v) fold(pool, LEAST, v, 0, G)
#define reference_work_group_reduce_max(v) fold(pool, MOST, v, 0, G)
#define reference_work_group_scan_inclusive_add(v) fold(pool, SUM, v, 0, l + 1)
#define reference_work_group_scan_exclusive_add(v) fold(pool, SUM, v, 0, l)
#define reference_work_group_scan_inclusive_max(v) fold(pool, MOST, v, 0, l + 1)
#define reference_work_group_scan_exclusive_min(v) fold(pool, LEAST, v, 0, l)
#define reference_work_group_broadcast(v, from) pick(pool, v, from)

#define reference_sub_group_reduce_add(v) fold(pool, SUM, v, FIRST, FIRST + S)
#define reference_sub_group_reduce_max(v) fold(pool, MOST, v, FIRST, FIRST + S)
#define reference_sub_group_scan_inclusive_add(v) fold(pool, SUM, v, FIRST, l + 1)
#define reference_sub_group_scan_exclusive_add(v) fold(pool, SUM, v, FIRST, l)
#define reference_sub_group_scan_inclusive_min(v) fold(pool, LEAST, v, FIRST, l + 1)
#define reference_sub_group_shuffle(v, from) pick(pool, v, FIRST + (from))
#define reference_sub_group_broadcast(v, from) reference_sub_group_shuffle(v, from)
#define reference_sub_group_shuffle_xor(v, mask) pick(pool, v, l ^ (mask))
#define reference_sub_group_shuffle_up(v, by) pick(pool, v, l - (by))
#define reference_sub_group_shuffle_down(v, by) pick(pool, v, l + (by))
#define reference_sub_group_rotate(v, by) reference_sub_group_shuffle(v, (l + (by)) % S)
#define reference_intel_sub_group_shuffle(v, from) reference_sub_group_shuffle(v, from)
#define reference_intel_sub_group_shuffle_xor(v, mask) reference_sub_group_shuffle_xor(v, mask)

// NVIDIA's `smoothstep` on doubles has only single precision.
double reference_smoothstep(double low, double high, double x) {
  double t = fmin(fmax((x - low) / (high - low), 0.0), 1.0);
  return t * t * (3.0 - 2.0 * t);
}
