// The math library and its intrinsics.
// grid: 8
// group: 4
// wrt: x
// of: y
// x = uniform(0.2, 0.9, 8)
// y = zeros(8, 7)
#ifdef ORACLE
kernel void k(global const float* x, global float* y) {
  float v = x[get_global_id(0)];
  y += 7 * get_global_id(0);
  y[0] = sin(v) * cos(v) + sinpi(v) + exp10(v) + log(v) / v + pow(v, 1.5f) + clamp(2 * v, 0.0f, 1.0f);
  y[1] = erf(v) + erfc(-v * sqrt(0.5f)) / 2 + 1 / cbrt(v) + sqrt(v * v + 5) + atan2(v, 2.0f) + lgamma(v);
  y[2] = v * v + v + 1 / v + sqrt(v) + 8 * v + fabs(v - 0.5f) + fmax(v, 0.5f);
  y[3] = rint(8 * v) * v + floor(8 * v) + ceil(8 * v) * v + 8 * v - floor(8 * v);
  y[4] = v * (3 + 5 + 27 + 1 + 7 + 2 + 3 + 1);
  y[5] = log1p(v) * expm1(v) + tanh(v) + asin(v) + sqrt(2.0f) * v + M_PI_F * v;
  y[6] = v * (clamp(floor(8 * v - 4), 0.0f, 5.0f) + 3 + 2);
}
#else
#include <cuda_fp16.h>
#include <limits>
#include <math_constants.h>

__global__ void k(const float* x, float* y) {
  float v = x[blockIdx.x * blockDim.x + threadIdx.x], sine, cosine, whole;
  y += 7 * (blockIdx.x * blockDim.x + threadIdx.x);
  sincosf(v, &sine, &cosine);
  y[0] = sine * cosine + sinpif(v) + __exp10f(v) + __fdividef(__logf(v), v) + __powf(v, 1.5f) + __saturatef(2 * v);
  y[1] = erff(v) + normcdff(v) + rcbrtf(v) + norm3df(v, 1, 2) + atan2(v, 2) + lgammaf(v);
  y[2] = __fmaf_rn(v, v, 0) + fma(v, 1.0, 0) + __frcp_rn(v) + __fsqrt_rn(v) + ldexpf(v, 3) + abs(v - 0.5f) + max(v, 0.5);
  y[3] = __float2int_rn(8 * v) * v + __float2uint_rd(8 * v) + __float2ll_ru(8 * v) * v + modff(8 * v, &whole);
  y[4] = v * (__popc(7) + __ffs(48) + __clz(16) + (__brev(1) >> 31) + min(7u, 9) + __umulhi(1u << 31, 4) +
              __hadd(2, 5) + (__brevll(1) >> 63));
  if (isfinite(v) && !isnan(v) && v < std::numeric_limits<float>::max())
    y[5] = log1pf(v) * std::expm1(v) + std::tanh(v) + asinf(v) + sqrt(2) * v + CUDART_PI_F * v;
  // Casts saturate.
  y[6] = v * (min(unsigned(floorf(8 * v - 4)), 5u) + min(int(1e20f * v), 3) + 2 + (unsigned char)(-9 * v));
}
#endif
