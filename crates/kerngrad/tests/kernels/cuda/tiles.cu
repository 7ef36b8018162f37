// Vector types in one block of raw shared memory, with a barrier that some threads never reach.
// grid: 32
// group: 16
// wrt: bodies
// of: forces
// bodies = uniform(0.5, 2, 27, 4)
// forces = zeros(27, 3)
// n = 27
// dynamic_shared = local(320)
#ifdef ORACLE
kernel void k(global const float4* bodies, global float* forces, int n, local float* unused) {
  int i = get_global_id(0);
  if (i >= n) return;
  float3 force = 0.0f;
  for (int j = i & ~15; j < min(n, (i | 15) + 1); j++) {
    float3 r = bodies[j].xyz - bodies[i].xyz;
    force += r * bodies[j].w * bodies[j / 2].x * pown(rsqrt(dot(r, r) + 0.5f), 3);
  }
  vstore3(force, i, forces);
}
#else
__device__ float3 operator*(float3 a, float s) { return make_float3(a.x * s, a.y * s, a.z * s); }
__device__ void operator+=(float3& a, float3 b) { a.x += b.x, a.y += b.y, a.z += b.z; }

__global__ void k(const float4* bodies, float3* forces, int n) {
  extern __shared__ __align__(16) unsigned char bytes[];
  float4* tile = reinterpret_cast<float4*>(bytes);
  int* partners = reinterpret_cast<int*>(tile + blockDim.x);
  int start = blockIdx.x * blockDim.x, i = start + threadIdx.x;
  if (i >= n) return;
  float4 own = tile[threadIdx.x] = bodies[i];
  partners[threadIdx.x] = i / 2;
  __syncthreads();
  float3 force = {};
  for (int j = 0; j < min(blockDim.x, n - start); j++) {
    float3 r = make_float3(tile[j].x - own.x, tile[j].y - own.y, tile[j].z - own.z);
    float inverse = rsqrtf(r.x * r.x + r.y * r.y + r.z * r.z + 0.5f);
    force += r * (tile[j].w * bodies[partners[j]].x * inverse * inverse * inverse);
  }
  forces[i] = force;
}
#endif
