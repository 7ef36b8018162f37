// Pointers to functions: one that is passed to a template, and one that is chosen at run time.
// grid: 8
// group: 8
// wrt: x
// of: y
// x = uniform(-1, 1, 8)
// y = zeros(8)
#ifdef ORACLE
kernel void k(global const float* x, global float* y) {
  int i = get_global_id(0);
  float sum = 0;
  for (int j = i & ~3; j <= (i | 3); j++) sum += exp(x[j]);
  y[i] = (i % 2 ? sin(x[i]) : x[i] * x[i]) * exp(x[i]) / sum;
}
#else
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;

struct Partial {
  float most, sum;
};

__device__ Partial merge(Partial a, Partial b) {
  float most = fmaxf(a.most, b.most);
  return {most, a.sum * expf(a.most - most) + b.sum * expf(b.most - most)};
}

__device__ float wave(float x) { return sinf(x); }
__device__ float square(float x) { return x * x; }

__global__ void k(const float* x, float* y) {
  int i = threadIdx.x;
  Partial all = cg::reduce(cg::tiled_partition<4>(cg::this_thread_block()), Partial{x[i], 1}, merge);
  float (*activate)(float) = i % 2 ? wave : square;
  y[i] = activate(x[i]) * expf(x[i] - all.most) / all.sum;
}
#endif
