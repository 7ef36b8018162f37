// A reduction whose last warp counts on lockstep, in dynamic shared memory.
// grid: 128*N
// group: 64
// large: 256
// wrt: x
// of: y
// x = uniform(0.9, 1.1, 128*N)
// y = zeros(2*N)
// dynamic_shared = local(64)
#ifdef ORACLE
kernel void k(global const float* x, global float* y, local float* unused) {
  if (get_local_id(0) > 0) return;
  float sum = 0.0f;
  for (int j = 0; j < 64; j++) sum += x[get_global_id(0) + j] * x[get_global_id(0) + j];
  y[get_group_id(0)] = sqrt(sum);
}
#else
extern __shared__ float sums[];

__device__ void finish(volatile float* s, unsigned t) {
  s[t] += s[t + 32];
  s[t] += s[t + 16];
  s[t] += s[t + 8];
  s[t] += s[t + 4];
  s[t] += s[t + 2];
  s[t] += s[t + 1];
}

__global__ void k(const float* x, float* y) {
  extern __shared__ float same_sums[];
  unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  same_sums[t] = x[i] * x[i];
  __syncthreads();
  if (t < 32) finish(sums, t);
  if (t == 0) y[blockIdx.x] = sqrtf(sums[0]);
}
#endif
