// A kernel that takes a derivative itself, in the way of Enzyme's CUDA examples.
// grid: 8
// group: 8
// wrt: x
// of: slope
// x = uniform(0.5, 1.5, 8)
// slope = zeros(8)
#ifdef ORACLE
kernel void k(global const float* x, global float* slope) {
  float v = x[get_global_id(0)];
  slope[get_global_id(0)] = 3 * (sin(v) + v * cos(v));
}
#else
extern __device__ int enzyme_dup, enzyme_const;
__device__ void __enzyme_autodiff(void*, ...);

__device__ void wave(const float* x, float gain, float* y) { *y = gain * *x * sinf(*x); }

__global__ void k(const float* x, float* slope) {
  float own = x[threadIdx.x], d_own = 0, y, d_y = 1;
  __enzyme_autodiff((void*)wave, enzyme_dup, &own, &d_own, enzyme_const, 3.0f, enzyme_dup, &y, &d_y);
  slope[threadIdx.x] = d_own;
}
#endif
