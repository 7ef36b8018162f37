// The complex numbers of four libraries, with their layouts, in each quadrant.
// grid: 4
// group: 4
// wrt: x
// of: y
// x = np.float32([0.3, 0.8, -0.7, 0.4, -0.5, -1.1, 0.9, -0.2])
// y = zeros(4, 8)
#ifdef ORACLE
float2 times(float2 a, float2 b) { return a.x * b + a.y * (float2)(-b.y, b.x); }
float2 turn(float angle) { return (float2)(cos(angle), sin(angle)); }
kernel void k(global const float2* x, global float2* y) {
  int i = get_global_id(0);
  float2 z = x[i], w = x[(i + 1) % 4], one = (float2)(1, 0);
  float r = length(z), angle = atan2(z.y, z.x);
  float2 quotient = times(w, turn(-angle)) / r;
  y[4 * i] = quotient + r * one - 2 * z + times(z, (float2)(w.x, -w.y));
  y[4 * i + 1] = sqrt(r) * turn(angle / 2) + (float2)(log(r), angle);
  y[4 * i + 2] = exp(z.x) * turn(z.y) + r * r * turn(w.x) + one;
  y[4 * i + 3] = times(quotient, z + w) + (float2)(r, -z.y) - w;
}
#else
#include <complex>
#include <cuComplex.h>
#include <cuda/std/complex>
#include <thrust/complex.h>
static_assert(alignof(std::complex<float>) == 4 && alignof(cuda::std::complex<float>) == 8);
static_assert(alignof(thrust::complex<double>) == 16 && sizeof(thrust::complex<double>) == 16);
static_assert(sizeof(thrust::complex<float>() * 2.0) == 16 && sizeof(1 - thrust::complex<float>()) == 8);

__global__ void k(const thrust::complex<float>* x, cuFloatComplex* y) {
  __shared__ thrust::complex<float> all[4];
  int i = threadIdx.x;
  all[i] = x[i];
  __syncthreads();
  thrust::complex<float> z = all[i], w = all[(i + 1) % 4];
  auto plain = [](auto z) { return make_cuComplex(z.real(), z.imag()); };
  y[4 * i] = plain(w / z + thrust::abs(z) + -z * 2 + z * conj(w));
  cuda::std::complex<float> same(z.real(), z.imag());
  y[4 * i + 1] = plain(cuda::std::sqrt(same) + log(same));
  std::complex<float> sum, own(real(z), imag(z));
  sum += std::exp(own) + std::polar(std::norm(own), w.real());
  y[4 * i + 2] = plain(sum -= -1.0f);
  cuComplex a = plain(z), b = plain(w), last = make_cuComplex(cuCabsf(a), cuCimagf(cuConjf(a)));
  y[4 * i + 3] = cuCsubf(cuCfmaf(cuCdivf(b, a), cuCaddf(a, b), last), b);
}
#endif
