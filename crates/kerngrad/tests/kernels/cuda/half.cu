// `__half` and `__half2`, whose rounding differentiates as the identity.
// grid: 32
// group: 32
// tolerance: 1e-2
// wrt: x
// of: y
// x = uniform(0.5, 1.5, 32, 2)
// y = zeros(32)
#ifdef ORACLE
kernel void k(global const float2* x, global float* y) {
  int i = get_global_id(0);
  float2 w = x[i] * x[i ^ 1] + x[i];
  y[i] = sqrt(w.x) * exp(-x[i].y) + w.y / 2;
}
#else
#include <cuda_fp16.h>

__global__ void k(const float2* x, float* y) {
  __shared__ half kept[32];
  __half2 v = __float22half2_rn(x[threadIdx.x]);
  __half2 w = __hfma2(v, __shfl_xor_sync(0xffffffff, v, 1), v);
  kept[threadIdx.x] = __hmul(hsqrt(__low2half(w)), hexp(-v.y));
  __syncwarp();
  y[threadIdx.x] = __half2float(kept[threadIdx.x] + w.y / half(2.0f));
}
#endif
