// OpenCL 2.0's work-group functions.
// grid: 32*N
// group: 16
// large: 256
// wrt: x
// of: y
// std: CL2.0
// x = uniform(-1, 1, 32*N)
// y = zeros(32*N)
#ifdef ORACLE
kernel void k(global const float* x, global float* y) {
  int l = get_local_id(0), n = get_local_size(0);
  x += get_global_id(0) - l;
  float top = x[0], least = x[0], before = 0.0f, total = 0.0f;
  for (int j = 0; j < n; j++) top = fmax(top, x[j]);
  for (int j = 0; j < n; j++) total += exp(x[j] * top);
  for (int j = 0; j < l; j++) before += exp(x[j] * top);
  for (int j = 0; j <= l; j++) least = fmin(least, x[j]);
  y[get_global_id(0)] = before / total + x[3] * least;
}
#else
kernel void k(global const float* x, global float* y) {
  float v = x[get_global_id(0)];
  float e = exp(v * work_group_reduce_max(v));
  y[get_global_id(0)] = work_group_scan_exclusive_add(e) / work_group_reduce_add(e)
                      + work_group_broadcast(v, 3) * work_group_scan_inclusive_min(v);
}
#endif
