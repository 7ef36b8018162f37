// A tile whose shadow does not fit beside it in 32 KiB of local memory.
// grid: 16*N
// group: 8
// large: 64
// wrt: x
// of: y
// x = uniform(-1, 1, 16*N)
// y = zeros(16*N)
kernel void k(global const float* x, global float* y) {
  local float tile[5000];
  int l = get_local_id(0), i = get_global_id(0);
  tile[700 * l] = sin(x[i]);
  barrier(CLK_LOCAL_MEM_FENCE);
  y[i] = tile[700 * ((l + 1) % 8)] * tile[700 * (l / 2)];
}
