// Group algorithms over work-groups, and over sub-groups of a required size.
// kernel: demo::combine<float>
// grid: 128*N
// group: 64
// large: 64
// wrt: x
// of: y
// x = uniform(0.5, 1.5, 128*N)
// y = zeros(128*N, 2)
#ifdef ORACLE
kernel void k(global const float* x, global float* y) {
  int i = get_global_id(0), first = i & ~63;
  float sum = 0.0f, least = INFINITY, before = 1.0f, up_to = 0.0f, head = 0.0f;
  for (int j = first; j < first + 64; j++) {
    sum += x[j], least = fmin(least, x[j]);
    if (j < i) before += x[j];
    if (j <= i && j / 32 == i / 32) up_to += x[j];
    if (j < first + 40) head += x[j];
  }
  y[2 * i] = x[i] / sum + least * log(before) + x[first + 5] * head / 40;
  y[2 * i + 1] = sqrt(up_to) + x[i ^ 3] * x[(i & ~31) + 7] + (i % 32 < 30 ? x[i + 2] : 0.0f) + i % 64 / 32;
}
#else
#include <sycl/sycl.hpp>
using namespace sycl;
namespace syclex = ext::oneapi::experimental;

namespace demo {
template <class T>
SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((syclex::nd_range_kernel<1>))
SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((syclex::sub_group_size<32>))
void combine(const T* x, T* y) {
  nd_item<1> item = syclex::this_work_item::get_nd_item<1>();
  auto group = item.get_group();
  sub_group warp = item.get_sub_group();
  size_t i = item.get_global_id();
  const T* first = x + group.get_group_linear_id() * group.get_local_linear_range();
  T own = x[i], value = own / reduce_over_group(group, own, plus<>());
  value += reduce_over_group(group, own, minimum<T>()) * sycl::log(exclusive_scan_over_group(group, own, T(1), plus<T>()));
  value += group_broadcast(group, own, 5) * joint_reduce(group, first, first + 40, plus<>()) / 40;
  y[2 * i] = all_of_group(group, own > 0) && !any_of_group(warp, own, [](T v) { return v > 2; }) ? value : 0;
  T ahead = shift_group_left(warp, own, 2);
  value = sycl::sqrt(inclusive_scan_over_group(warp, own, plus<>())) + (warp.get_local_id() < 30 ? ahead : 0);
  y[2 * i + 1] = value + permute_group_by_xor(warp, own, 3) * select_from_group(warp, own, 7) + warp.get_group_id()[0];
}
}  // namespace demo
#endif
