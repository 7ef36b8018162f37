// What a work-item's own loop leaves is carried straight into a loop of barriers.
// grid: 16
// group: 8
// wrt: x
// of: y
// x = uniform(0.5, 1.5, 16)
// y = zeros(16)
// steps = 3
kernel void k(global const float* x, global float* y, int steps) {
  local float tile[8];
  int i = get_global_id(0), l = get_local_id(0), trip = 0;
  float v = x[i];
  do v = sin(v) + 0.25f * x[i]; while (++trip * trip < steps + 3);
  for (int s = 0; s < steps; s++) {
    tile[l] = v;
    barrier(CLK_LOCAL_MEM_FENCE);
    v *= tile[(l + 1) % 8];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  y[i] = v;
}
