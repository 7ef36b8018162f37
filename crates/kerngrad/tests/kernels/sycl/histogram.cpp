// `atomic_ref` on local and global memory, with the launch's scratch memory.
// grid: 32*N
// group: 16
// large: 512
// wrt: x
// of: bins
// x = uniform(0.1, 1, 32*N)
// keys = integers(0, 4, 32*N)
// bins = zeros(4)
// dynamic_shared = local(16)
#ifdef ORACLE
kernel void k(global const float* x, global const int* keys, global float* bins, local float* unused) {
  if (get_global_id(0) > 0) return;
  for (int i = 0; i < get_global_size(0); i++) bins[keys[i]] += x[i] * x[i];
}
#else
namespace syclex = sycl::ext::oneapi::experimental;
using sycl::access::address_space;

template <address_space space>
using atomic = sycl::atomic_ref<float, sycl::memory_order::relaxed, sycl::memory_scope::device, space>;

SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((syclex::nd_range_kernel<1>))
void k(const float* x, const int* keys, float* bins) {
  auto item = sycl::ext::oneapi::this_work_item::get_nd_item<1>();
  float* own = static_cast<float*>(syclex::get_work_group_scratch_memory());
  size_t i = item.get_global_linear_id(), place = item.get_local_linear_id();
  if (place < 4) own[place] = 0;
  sycl::group_barrier(item.get_group());
  atomic<address_space::local_space>(own[keys[i]]) += x[i] * x[i];
  sycl::group_barrier(item.get_group());
  if (place < 4) atomic<address_space::global_space>(bins[place]).fetch_add(own[place]);
}
#endif
