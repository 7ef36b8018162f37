// Atomics on global and shared memory, and the usual loops around `atomicCAS`.
// grid: 32*N
// group: 16
// large: 512
// wrt: x
// of: bins most
// x = uniform(0.1, 1, 32*N)
// keys = integers(0, 4, 32*N)
// bins = zeros(4)
// most = zeros(1)
#ifdef ORACLE
kernel void k(global const float* x, global const int* keys, global float* bins, global float* most) {
  if (get_global_id(0) > 0) return;
  for (int i = 0; i < get_global_size(0); i++) bins[keys[i]] += x[i] * x[i];
  for (int i = 0; i < 32; i++) most[0] = fmax(most[0], sin(x[i]));
}
#else
__device__ float atomicMax(float* at, float x) {
  int* bits = (int*)at;
  int old = *bits, assumed;
  do {
    assumed = old;
    old = atomicCAS(bits, assumed, __float_as_int(fmaxf(x, __int_as_float(assumed))));
  } while (assumed != old);
  return __int_as_float(old);
}

__global__ void k(const float* x, const int* keys, float* bins, float* most) {
  __shared__ float own[4];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (threadIdx.x < 4) own[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&own[keys[i]], x[i] * x[i]);
  __syncthreads();
  if (threadIdx.x < 4) atomicAdd(bins + threadIdx.x, own[threadIdx.x]);
  if (i < 32) atomicMax(most, sinf(x[i]));
}
#endif
