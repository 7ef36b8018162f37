#define CHAINS 6
#ifdef __CUDACC__
typedef float4 wide;
#else
// A CPU reaches its peak only with whole vector registers.
typedef float16 wide;
#endif

kernel void copy(global const float4* from, global float4* to) {
  to[get_global_id(0)] = from[get_global_id(0)];
}

// No chain waits for another, and the compiler cannot know that they start equal.
kernel void multiply_add(global const wide* from, global wide* to, float factor, int trips) {
  wide x[CHAINS];
#pragma unroll
  for (int k = 0; k < CHAINS; k++) x[k] = from[get_global_id(0) + k];
#pragma unroll 8
  for (int trip = 0; trip < trips; trip++) {
#pragma unroll
    for (int k = 0; k < CHAINS; k++) x[k] = x[k] * factor + factor;
  }
#pragma unroll
  for (int k = 1; k < CHAINS; k++) x[0] += x[k];
  to[get_global_id(0)] = x[0];
}
