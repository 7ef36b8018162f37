// Float sums by C11 atomics in each order and scope, one of them through a generic pointer.
// grid: 32*N
// group: 8
// wrt: x
// of: total
// std: CL3.0
// large: 64
// x = uniform(-1, 1, 32*N)
// total = zeros(4)
#ifdef ORACLE
kernel void k(global const float* x, global float* total) {
  if (get_global_id(0) > 0) return;
  for (int first = 0; first < get_global_size(0); first += 8) {
    float odd = 0.0f;
    for (int i = first; i < first + 8; i++) {
      if (i % 2) odd += sin(x[i]); else total[0] += sin(x[i]);
      total[1] += x[i] * x[i];
      total[2] -= exp(x[i]);
    }
    total[3] += odd * odd;
  }
}
#else
void add(volatile atomic_float* sum, float term, memory_order order) {
  float seen = atomic_load_explicit(sum, memory_order_relaxed, memory_scope_device);
  while (!atomic_compare_exchange_weak_explicit(sum, &seen, seen + term, order, memory_order_relaxed)) {}
}

kernel void k(global const float* x, global atomic_float* total) {
  local atomic_float odd;
  int i = get_global_id(0), l = get_local_id(0);
  if (l == 0) atomic_init(&odd, 0.0f);
  work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);
  add(i % 2 ? (atomic_float*)&odd : (atomic_float*)total, sin(x[i]), memory_order_acq_rel);
#ifdef __opencl_c_ext_fp32_global_atomic_add
  atomic_fetch_add_explicit(total + 1, x[i] * x[i], memory_order_release, memory_scope_all_svm_devices);
  atomic_fetch_sub(total + 2, exp(x[i]));
#endif
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  float sum = atomic_load_explicit(&odd, memory_order_acquire, memory_scope_work_group);
  if (l == 0) add(total + 3, sum * sum, memory_order_seq_cst);
}
#endif
