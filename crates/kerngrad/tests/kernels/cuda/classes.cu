// Templates, inheritance, operators, lambdas and the standard library, with host code around them.
// kernel: physics::step<float, 3>
// grid: 16
// group: 8
// wrt: z scale
// of: out
// z = uniform(-0.6, 0.6, 20, 2)
// out = zeros(20)
// scale = 1.3
// n = 20
#ifdef ORACLE
kernel void k(global const float2* z, global float* out, float scale, int n) {
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
    float2 w = z[i];
    for (int s = 0; s < 3; s++) w = (float2)(w.x * w.x - w.y * w.y, 2.0f * w.x * w.y) + z[i];
    float low = fmin(w.x, w.y), high = fmax(w.x, w.y);
    out[i] = scale * length(w) + 2.0f * low + pown(high, 3) + clamp(low, -0.2f, 0.1f);
  }
}
#else
#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <tuple>
#include <vector>

namespace physics {

template <class T> struct Pair {
  T re, im;
};

template <class T> class Complex : public Pair<T> {
 public:
  static constexpr int parts = 2;
  __host__ __device__ Complex operator*(const Complex& o) const {
    return {{this->re * o.re - this->im * o.im, this->re * o.im + this->im * o.re}};
  }
  __device__ Complex& operator+=(const Complex& o) { return this->re += o.re, this->im += o.im, *this; }
  void print(std::ostream& stream) const { stream << this->re; }
};

template <int count, class Body> __device__ __forceinline__ void repeat(Body&& body) {
  if constexpr (count > 0) body(), repeat<count - 1>(body);
}

template <class T> __device__ std::tuple<T, T> sorted(std::array<T, 2> pair) {
  return {std::min(pair[0], pair[1]), std::max(pair[0], pair[1])};
}

template <class T, int steps>
__global__ void __launch_bounds__(64) step(const Complex<T>* __restrict__ z, T* out, T scale, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    Complex<T> w = z[i];
    repeat<steps>([&] { (w = w * w) += z[i]; });
    auto [low, high] = sorted<T>({w.re, w.im});
    assert(low <= high);
    out[i] = scale * std::hypot(w.re, w.im) + 2 * low + pow(high, 3) + std::clamp(low, -0.2f, 0.1f);
  }
}

}  // namespace physics

int main() {
  std::vector<float> out(20);
  physics::step<float, 1><<<2, 8>>>(nullptr, out.data(), 1.0f, 20);
  std::cout << "done; }" << std::endl;
}
#endif
