// The last group is cut short, under barriers in a loop, a scan and a maximum.
// grid: 21*N
// group: 8
// wrt: x
// of: y
// std: CL2.0
// large: 1001
// drivers: all
// x = uniform(-2, -1, 21*N)
// y = zeros(21*N)
#ifdef ORACLE
kernel void k(global const float* x, global float* y) {
  int i = get_global_id(0), n = get_global_size(0), first = i - i % 8, size = min(8, n - first);
  float squares = 0.0f, before = 0.0f, most = -9.0f;
  for (int j = first; j < first + size; j++) {
    squares += x[j] * x[j];
    before += j <= i ? x[j] : 0.0f;
    most = fmax(most, x[j]);
  }
  y[i] = squares / size * x[n - 1 - i] + before * most / 8;
}
#else
kernel void k(global const float* x, global float* y) {
  local float tile[8];
  int i = get_global_id(0), l = get_local_id(0), size = get_local_size(0);
  tile[l] = x[i] * x[i];
  for (int step = 1; step < size; step *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l % (2 * step) == 0 && l + step < size) tile[l] += tile[l + step];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  float before = work_group_scan_inclusive_add(x[i]), most = work_group_reduce_max(x[i]);
  y[i] = tile[0] / size * x[get_global_size(0) - 1 - i] + before * most / get_enqueued_local_size(0);
}
#endif
