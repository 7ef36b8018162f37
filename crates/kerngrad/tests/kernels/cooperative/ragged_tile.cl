// The last trip fills only part of the tile, and reads what the trip before left in the rest.
// grid: 16*N
// group: 8
// large: 512
// wrt: x
// of: y
// x = uniform(-1, 1, 21)
// y = zeros(16*N)
// n = 21
kernel void k(global const float* x, global float* y, int n) {
  local float tile[8];
  int l = get_local_id(0);
  float sum = 0.0f, own = x[get_global_id(0) % n];
  for (int base = 0; base < n; base += 8) {
    if (base + l < n) tile[l] = x[base + l];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < 8; j++) sum += sin(tile[j] * own + base);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  y[get_global_id(0)] = sum;
}
