// A time loop of children that wait for each other's events and swap two buffers, then a marker.
// grid: 1
// group: 1
// wrt: u rate
// of: u y
// std: CL2.0
// u = uniform(0.5, 1.5, 10)
// v = zeros(10)
// y = zeros(10)
// rate = 0.25
// n = 10
// steps = 5
void advance(global const float* from, global float* to, float rate, int i, int n) {
  to[i] = from[i] + rate * sin(from[(i + 1) % n] * from[(i + n - 1) % n]);
}

kernel void k(global float* u, global float* v, global float* y, float rate, int n, int steps) {
  global float *from = u, *to = v;
#ifndef ORACLE
  queue_t queue = get_default_queue();
  clk_event_t start = create_user_event(), last = start, done;
#endif
  for (int t = 0; t < steps; t++) {
    float now = rate * (1 + t * rate);
#ifdef ORACLE
    for (int i = 0; i < n; i++) advance(from, to, now, i, n);
#else
    clk_event_t next;
    enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(n), 1, &last, &next,
                   ^{ advance(from, to, now, get_global_id(0), n); });
    if (t > 0) release_event(last);
    last = next;
#endif
    global float* other = from;
    from = to;
    to = other;
  }
#ifdef ORACLE
  for (int i = 0; i < n; i++) y[i] = from[i] * to[i];
#else
  enqueue_marker(queue, 1, &last, &done);
  enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(n), 1, &done, NULL, ^{
    size_t i = get_global_id(0);
    y[i] = from[i] * to[i];
  });
  set_user_event_status(start, CL_COMPLETE);
  release_event(start);
  release_event(last);
  release_event(done);
#endif
}
