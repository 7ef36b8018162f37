// A work-group prefix sum from sub-group scans, reductions and broadcasts, at any sub-group size.
// grid: 128*N
// group: 64
// large: 1024
// wrt: x
// of: y
// std: CL2.0
// x = uniform(-1, 1, 128*N)
// y = zeros(128*N)
#ifdef ORACLE
kernel void k(global const float* x, global float* y) {
  int i = get_global_id(0);
  float prefix = 0.0f;
  for (int j = i - get_local_id(0); j <= i; j++) prefix += sin(x[j]);
  y[i] = x[i] * prefix;
}
#else
kernel void k(global const float* x, global float* y) {
  local float totals[64];
  int i = get_global_id(0);
  float v = sin(x[i]), prefix = sub_group_scan_inclusive_add(v), total = sub_group_reduce_add(v);
  if (get_sub_group_local_id() == 0) totals[get_sub_group_id()] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  float before = 0.0f;
  if (get_sub_group_local_id() == 0) for (uint g = 0; g < get_sub_group_id(); g++) before += totals[g];
  y[i] = x[i] * (prefix + sub_group_broadcast(before, 0));
}
#endif
