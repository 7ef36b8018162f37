// A tile brought in by an asynchronous copy.
// grid: 32*N
// group: 16
// large: 4096
// wrt: x
// of: y
// x = uniform(-1, 1, 34*N)
// y = zeros(32*N)
kernel void k(global const float* x, global float* y) {
  local float tile[18];
  event_t copied = async_work_group_copy(tile, x + 16 * get_group_id(0), 18, 0);
  wait_group_events(1, &copied);
  int l = get_local_id(0);
  y[get_global_id(0)] = tile[l] * tile[l + 1] * tile[l + 2];
}
