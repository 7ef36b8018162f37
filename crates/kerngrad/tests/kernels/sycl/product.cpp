// A tiled product in two dimensions, with each kind of work-group memory.
// grid: 12 8
// group: 4 4
// wrt: a b
// of: c
// a = uniform(-1, 1, 8, 8)
// b = uniform(-1, 1, 8, 12)
// c = zeros(8, 12)
// left = local(16)
#ifdef ORACLE
kernel void k(global const float* a, global const float* b, global float* c, local float* unused) {
  int row = get_global_id(1), column = get_global_id(0);
  float sum = 0.0f;
  for (int j = 0; j < 8; j++) sum += a[8 * row + j] * b[12 * j + column];
  c[12 * (row ^ 1) + column] = sum * (row % 4 + 1);
}
#else
namespace syclex = sycl::ext::oneapi::experimental;

SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((syclex::nd_range_kernel<2>))
SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((syclex::work_group_size<4, 4>))
void k(const float* a, const float* b, float* c, syclex::work_group_memory<float[4][4]> left) {
  static syclex::work_group_static<float[4][4]> right;
  auto item = sycl::ext::oneapi::this_work_item::get_nd_item<2>();
  sycl::group<2> group = item.get_group();
  auto& sums = *sycl::ext::oneapi::group_local_memory_for_overwrite<float[16]>(group);
  auto& rows = *sycl::ext::oneapi::group_local_memory<int[4]>(group);
  sycl::id<2> at = item.get_global_id();
  size_t y = item.get_local_id(0), x = item.get_local_id(1);
  float sum = 0;
  for (int start = 0; start < 8; start += 4) {
    left[y][x] = a[8 * at[0] + start + x];
    right[y][x] = b[item.get_global_range(1) * (start + y) + at[1]];
    sycl::group_barrier(group);
    for (int j = 0; j < 4; j++) sum += left[y][j] * right[j][x];
    item.barrier(sycl::access::fence_space::local_space);
  }
  sums[item.get_local_linear_id()] = sum;
  if (x == 0) rows[y] += y + 1;
  sycl::group_barrier(group);
  c[item.get_global_linear_id()] = sums[4 * (y ^ 1) + x] * rows[y ^ 1];
}
#endif
