// The float minima and maxima of `cl_ext_float_atomics`, and atomic loads and stores of own elements.
// grid: 32
// group: 8
// wrt: x y
// of: y least
// std: CL2.0
// x = uniform(-1, 1, 32)
// y = uniform(-1, 1, 32)
// least = np.float32([9, 9])
#ifdef ORACLE
kernel void k(global const float* x, global float* y, global float* least) {
  if (get_global_id(0) > 0) return;
  for (int i = 0; i < 32; i++) {
    float most = -9.0f;
    for (int j = i - i % 8; j < i - i % 8 + 8; j++) most = fmax(most, x[j]);
    y[i] *= exp(x[i] - most);
    least[i % 2] = fmin(least[i % 2], sin(x[i]));
  }
}
#else
kernel void k(global const float* x, global atomic_float* y, global atomic_float* least) {
  local atomic_float most;
  int i = get_global_id(0);
  if (get_local_id(0) == 0) atomic_store(&most, -9.0f);
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  atomic_fetch_max_explicit(&most, x[i], memory_order_relaxed, memory_scope_work_group);
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  atomic_store(y + i, atomic_load(y + i) * exp(x[i] - atomic_load(&most)));
  atomic_fetch_min(least + i % 2, sin(x[i]));
}
#endif
