// A tree over each sub-group, in a work-group that is smaller than one and no power of two.
// grid: 14
// group: 7
// wrt: x
// of: y
// x = uniform(0.5, 1.5, 14)
// y = zeros(2)
#ifdef ORACLE
kernel void k(global const float* x, global float* y) {
  if (get_local_id(0) != 0) return;
  for (int j = 0; j < 7; j++) y[get_group_id(0)] += log(x[get_global_id(0) + j]);
}
#else
SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((sycl::ext::oneapi::experimental::nd_range_kernel<1>))
void k(const float* x, float* y) {
  auto item = sycl::this_work_item::get_nd_item<1>();
  sycl::sub_group lanes = item.get_sub_group();
  float sum = sycl::log(x[item.get_global_id(0)]);
  for (unsigned step = lanes.get_max_local_range()[0] / 2; step > 0; step /= 2) {
    float ahead = sycl::shift_group_left(lanes, sum, step);
    if (lanes.get_local_linear_id() + step < lanes.get_local_linear_range()) sum += ahead;
  }
  using Total = sycl::atomic_ref<float, sycl::memory_order::relaxed, sycl::memory_scope::device>;
  if (lanes.leader()) Total(y[item.get_group(0)]) += sum;
}
#endif
