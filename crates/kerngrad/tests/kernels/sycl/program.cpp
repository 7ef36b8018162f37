// A whole program, whose host code is ignored.
// grid: 8
// group: 4
// wrt: x
// of: y
// x = uniform(-1, 1, 9)
// y = zeros(8)
#ifdef ORACLE
kernel void k(global const float* x, global float* y) {
  int i = get_global_id(0);
  if (i < 7) y[i] = (x[i] + 1) * (x[i + 1] + 1) / 1024;
}
#else
#include <iostream>
#include <sycl/sycl.hpp>
#include <vector>
namespace syclex = sycl::ext::oneapi::experimental;

SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((syclex::nd_range_kernel<1>))
void k(const float* x, float* y) {
  auto item = sycl::ext::oneapi::this_work_item::get_nd_item<1>();
  sycl::id<1> next = item.get_global_id(), own = next++;
  if (next >= item.get_global_range()) return;
  sycl::float2 pair(x[own], x[next]);
  pair++;
  y[own] = pair.x() * pair.y() * std::numeric_limits<sycl::half>::epsilon();
}

static void launch(sycl::queue& queue, const std::vector<float>& x) {
  float* y = sycl::malloc_shared<float>(x.size(), queue);
  queue.wait();
  std::cout << y[0] << std::endl;
}

static void run() {
  sycl::queue queue;
  launch(queue, {1, 2, 3});
}

int main() { run(); }
#endif
