// An extension of PyTorch, with its accessors and its host code.
// grid: 8
// group: 4
// kernel: gate<float>
// wrt: x gain
// of: y
// x = uniform(-1, 1, 24)
// x_sizes_0 = 6
// x_sizes_1 = 2
// x_strides_0 = 4
// x_strides_1 = 2
// gain = 0.5
// y = zeros(4)
#ifdef ORACLE
kernel void k(global const float* x, int rows, int columns, int row_step, int column_step, float gain,
              global float* y) {
  if (get_global_id(0) > 0) return;
  for (int i = 0; i < rows; i++) y[min(i, 3)] += gain * x[4 * i] * tanh(x[4 * i + 2]);
}
#else
#include <torch/extension.h>
#include <ATen/cuda/Atomic.cuh>
#include <cuda/std/type_traits>

enum { LAST = 3 };

namespace {
template <typename scalar_t>
__global__ void gate(const torch::PackedTensorAccessor32<scalar_t, 2, torch::RestrictPtrTraits> x,
                     scalar_t gain, scalar_t* y) {
  static_assert(cuda::std::is_floating_point_v<scalar_t>);
  CUDA_KERNEL_LOOP(i, x.size(0)) {
    auto row = x[i];
    gpuAtomicAdd(&y[min(i, LAST)], gain * row[0] * tanh(x[i][row.size(0) - 1]));
  }
}
}  // namespace

torch::Tensor forward(torch::Tensor x, double gain) {
  auto y = torch::zeros({4}, x.options());
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "forward", ([&] {
    gate<scalar_t><<<2, 4>>>(x.packed_accessor32<scalar_t, 2, torch::RestrictPtrTraits>(), gain, y.data_ptr<scalar_t>());
  }));
  return y;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
#endif
