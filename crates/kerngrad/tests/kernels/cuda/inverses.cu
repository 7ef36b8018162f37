// The inverses of the error functions undo them, in the middle and in both tails.
// grid: 8
// group: 4
// wrt: x
// of: y
// x = np.float32([0, 0.001, -0.3, 0.47, 0.49, -0.9, 1.1, 0.7])
// y = zeros(8, 3)
#ifdef ORACLE
kernel void k(global const float* x, global float* y) {
  float v = x[get_global_id(0)];
  y += 3 * get_global_id(0);
  y[0] = v;
  y[1] = 3 * v + 2;
  y[2] = -3 * v - 2;
}
#else
__global__ void k(const float* x, float* y) {
  float v = x[blockIdx.x * blockDim.x + threadIdx.x];
  y += 3 * (blockIdx.x * blockDim.x + threadIdx.x);
  y[0] = erfinvf(erff(v));
  y[1] = erfcinvf(erfcf(3 * v + 2));
  y[2] = normcdfinvf(normcdff(-3 * v - 2));
}
#endif
