// A block's softmax: shuffles, a warp that finishes alone, and shared memory.
// grid: 128*N
// group: 64
// large: 512
// wrt: x
// of: y total
// x = uniform(-1, 1, 128*N)
// y = zeros(128*N)
// total = zeros(1)
#ifdef ORACLE
kernel void k(global const float* x, global float* y, global float* total) {
  if (get_global_id(0) > 0) return;
  for (int start = 0; start < get_global_size(0); start += 64) {
    float sum = 0.0f, most = -INFINITY;
    for (int i = start; i < start + 64; i++) sum += exp(x[i]), most = fmax(most, x[i]);
    for (int i = start; i < start + 64; i++) y[i] = exp(x[i]) / sum;
    total[0] += most;
  }
}
#else
template <class Op> __device__ float block_reduce(float value, float identity, Op op) {
  __shared__ float partial[32];
  int lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;
  for (int offset = 16; offset > 0; offset >>= 1) value = op(value, __shfl_down_sync(~0u, value, offset));
  if (lane == 0) partial[warp] = value;
  __syncthreads();
  if (warp == 0) {
    value = lane < blockDim.x / warpSize ? partial[lane] : identity;
    for (int bits = 16; bits > 0; bits /= 2) value = op(value, __shfl_xor_sync(~0u, value, bits));
    if (lane == 0) partial[0] = value;
  }
  __syncthreads();
  return partial[0];
}

extern "C" __global__ void k(const float* x, float* y, float* total) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float most = block_reduce(__ldg(x + i), -INFINITY, [](float a, float b) { return fmaxf(a, b); });
  float weight = __expf(x[i] - most);
  y[i] = weight / block_reduce(weight, 0.0f, [](float a, float b) { return a + b; });
  if (threadIdx.x == 0) atomicAdd(total, most);
}
#endif
