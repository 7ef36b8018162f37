// A function that enqueues itself on each half of its range, and a child that waits for all that.
// grid: 1
// group: 1
// wrt: x
// of: x y
// std: CL2.0
// x = uniform(0.5, 1.5, 11)
// y = zeros(11)
// n = 11
#ifndef ORACLE
void divide(global float* part, int count, float factor) {
  float mean = 0;
  for (int i = 0; i < count; i++) mean += part[i] / count;
  for (int i = 0; i < count; i++) part[i] += factor * sin(mean * part[i]);
  if (count < 2) return;
  for (int side = 0; side < 2; side++)
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1),
                   ^{ divide(part + side * (count / 2), (count + side) / 2, factor * mean / 2); });
}
#endif

kernel void k(global float* x, global float* y, int n) {
#ifdef ORACLE
  int first[32] = {0}, counts[32] = {n}, pending = 1;
  float factors[32] = {0.5f};
  for (int at = 0; at < pending; at++) {
    global float* part = x + first[at];
    int count = counts[at];
    float mean = 0;
    for (int i = 0; i < count; i++) mean += part[i] / count;
    for (int i = 0; i < count; i++) part[i] += factors[at] * sin(mean * part[i]);
    for (int side = 0; side < 2 && count > 1; side++, pending++) {
      first[pending] = first[at] + side * (count / 2);
      counts[pending] = (count + side) / 2;
      factors[pending] = factors[at] * mean / 2;
    }
  }
  for (int i = 0; i < n; i++) y[i] = x[i] * x[n - 1 - i];
#else
  clk_event_t divided;
  enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), 0, NULL, &divided,
                 ^{ divide(x, n, 0.5f); });
  enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(n), 1, &divided, NULL,
                 ^{ y[get_global_id(0)] = x[get_global_id(0)] * x[n - 1 - get_global_id(0)]; });
  release_event(divided);
#endif
}
