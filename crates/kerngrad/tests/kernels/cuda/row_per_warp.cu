// A warp for each ragged row, in blocks of two dimensions; some warps have no row.
// grid: 32 4
// group: 32 2
// wrt: x
// of: y
// x = uniform(-1, 1, 3, 70)
// lengths = integers(20, 70, 3)
// y = zeros(3, 70)
// rows = 3
#ifdef ORACLE
kernel void k(global const float* x, global const int* lengths, global float* y, int rows) {
  int row = get_global_id(1);
  if (row >= rows || get_global_id(0) > 0) return;
  float sum = 0.0f;
  for (int j = 0; j < lengths[row]; j++) y[70 * row + j] = tanh(sum += x[70 * row + j]);
}
#else
__global__ void k(const float* x, const int* lengths, float* y, int rows) {
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  float carry = 0;
  for (int start = 0; start < lengths[row]; start += warpSize) {
    int j = start + threadIdx.x;
    float sum = j < lengths[row] ? x[70 * row + j] : 0;
    for (int delta = 1; delta < 32; delta *= 2) {
      float lower = __shfl_up_sync(0xffffffff, sum, delta);
      if (threadIdx.x >= delta) sum += lower;
    }
    if (j < lengths[row]) y[70 * row + j] = tanhf(carry + sum);
    carry += __shfl_sync(0xffffffff, sum, 31);
  }
}
#endif
