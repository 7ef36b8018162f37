// A tree reduction that overwrites local memory with a non-linear operation.
// grid: 64*N
// group: 16
// large: 2048
// wrt: x
// of: y
// x = uniform(0.7, 1.3, 64*N)
// y = zeros(4*N)
// scratch = local(16)
kernel void k(global const float* x, global float* y, local float* scratch) {
  int l = get_local_id(0);
  scratch[l] = x[get_global_id(0)];
  for (int stride = get_local_size(0) / 2; stride > 0; stride >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < stride) scratch[l] *= scratch[l + stride];
  }
  if (l == 0) y[get_group_id(0)] = scratch[0];
}
