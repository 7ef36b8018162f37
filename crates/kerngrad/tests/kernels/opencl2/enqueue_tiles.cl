// Children with offsets, two dimensions, a local argument and a barrier, in groups of two sizes.
// grid: 3
// group: 1
// wrt: x
// of: y
// std: CL2.0
// x = uniform(0.5, 1.5, 12, 8)
// y = zeros(12, 8)
kernel void k(global const float* x, global float* y) {
  int band = get_global_id(0), width = band == 1 ? 4 : 2;
  float weight = x[band] * x[band + 1];
#ifdef ORACLE
  for (int row = 4 * band; row < 4 * band + 4; row++)
    for (int column = 0; column < 8; column++) {
      int mirror = (row ^ 1) * 8 + (column ^ (width - 1));
      y[row * 8 + column] = weight * x[row * 8 + column] * exp(x[mirror]) + column / width + 2;
    }
#else
  size_t offset[2] = {0, 4 * band}, size[2] = {8, 4}, group[2] = {width, 2};
  void (^mirror)(local void*) = ^(local void* memory) {
    local float* tile = memory;
    size_t at = get_global_id(1) * 8 + get_global_id(0), own = get_local_linear_id();
    tile[own] = exp(x[at]);
    barrier(CLK_LOCAL_MEM_FENCE);
    size_t other = get_local_size(0) * get_local_size(1) - 1 - own;
    y[at] = weight * x[at] * tile[other] + get_group_id(0) + get_work_dim();
  };
  enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP,
                 ndrange_2D(offset, size, group), mirror, (uint)(2 * width * sizeof(float)));
#endif
}
