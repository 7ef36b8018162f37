// A flat launch over batches that share their weights, with arguments that may be null.
// grid: 96*N
// group: 32
// large: 256
// wrt: x weights bias
// of: y
// x = uniform(-1, 1, 80*N, 2)
// weights = uniform(-1, 1, 2, 2)
// bias = uniform(-1, 1, 2)
// y = zeros(80*N)
// size = 40*N
#ifdef ORACLE
kernel void k(global const float2* x, global const float2* weights, global const float* bias,
              global float* y, int size) {
  int i = get_global_id(0);
  if (i < 2 * size) y[i] = tanh(dot(x[i], weights[i / size]) + bias[i / size]);
}
#else
#include <cooperative_groups.h>

__global__ void k(const float* x, const float* weights, const float* bias, float* y, int size) {
  unsigned i = cooperative_groups::this_grid().thread_rank(), batch = i / size;
  if (batch >= 2) return;
  float own[2];
  memcpy(own, x + 2 * i, sizeof own);
  weights += 2 * batch;
  if (bias != nullptr) bias += batch;
  float sum = own[0] * weights[0] + own[1] * weights[1] + (bias ? *bias : 0);
  if (!y) return;
  if (size < 8) y[2 * i] = sum;
  else y[i] = tanhf(sum);
}
#endif
