// Cooperative groups: tiles, reductions, scans and partitions.
// grid: 8 8
// group: 8 8
// wrt: x
// of: y
// x = uniform(0.5, 1.5, 64)
// y = zeros(64)
#ifdef ORACLE
kernel void k(global const float* x, global float* y) {
  int i = get_global_id(1) * 8 + get_global_id(0);
  float sum = 0.0f, most = 0.0f, product = 1.0f, prefix = 0.0f, alike = 0.0f, odd = 0.0f;
  for (int j = i & ~31; j <= (i | 31); j++) {
    sum += x[j];
    if (j / 8 == i / 8) most = fmax(most, x[j]);
    if (j / 4 == i / 4) product *= x[j];
    if (j / 16 == i / 16 && j < i) prefix += x[j];
    if (j % 3 == i % 3) alike += x[j] * x[j];
    if (j % 2 && i % 2) odd += x[j];
  }
  y[i] = x[i] / sum + most * product + sin(prefix) + alike * x[(i & ~7) + 2] + odd + i / 8 + x[63 - i];
}
#else
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;

__device__ float mirrored(cg::thread_group group, float* room, float own) {
  room[group.thread_rank()] = own;
  group.sync();
  return room[group.size() - 1 - group.thread_rank()];
}

__global__ void k(const float* x, float* y) {
  __shared__ float room[64];
  cg::thread_block block = cg::this_thread_block();
  cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
  auto eight = cg::tiled_partition<8>(block);
  int i = cg::this_grid().thread_rank();
  float own = x[i], value = own / cg::reduce(warp, own, cg::plus<float>());
  value += cg::reduce(eight, own, cg::greater<float>()) *
           cg::reduce(cg::tiled_partition<4>(eight), own, [](float a, float b) { return a * b; });
  value += sinf(cg::exclusive_scan(cg::tiled_partition<16>(warp), own));
  value += cg::reduce(cg::labeled_partition(warp, i % 3), own * own, cg::plus<float>()) * eight.shfl(own, 2);
  if (i % 2) value += cg::reduce(cg::coalesced_threads(), own, cg::plus<float>());
  y[i] = value + eight.meta_group_rank() + mirrored(block, room, own);
}
#endif
