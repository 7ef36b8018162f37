// Makes the workloads' OpenCL C compile as CUDA, with `-default-device`, once its pointers have
// lost their address spaces.
#define kernel extern "C" __global__
#define local __shared__
#define barrier(flags) __syncthreads()
#define atomic_add_float atomicAdd
#define restrict __restrict__
#define INFINITY __int_as_float(0x7f800000)

#define ALONG(vector, axis) ((axis) == 0 ? vector.x : (axis) == 1 ? vector.y : vector.z)
#define get_local_id(axis) ALONG(threadIdx, axis)
#define get_local_size(axis) ALONG(blockDim, axis)
#define get_group_id(axis) ALONG(blockIdx, axis)
#define get_num_groups(axis) ALONG(gridDim, axis)
#define get_global_id(axis) (get_group_id(axis) * get_local_size(axis) + get_local_id(axis))
#define get_global_size(axis) (get_num_groups(axis) * get_local_size(axis))

// CUDA's own `float4` has no arithmetic.
#define float4 Float4
struct alignas(16) float4 {
  float x, y, z, w;
  float4() = default;
  float4(float all) : x(all), y(all), z(all), w(all) {}
  float4(float x, float y, float z, float w) : x(x), y(y), z(z), w(w) {}
};
#define LANEWISE(op)                                         \
  inline float4 operator op(float4 a, float4 b) {            \
    return {a.x op b.x, a.y op b.y, a.z op b.z, a.w op b.w}; \
  }
LANEWISE(+) LANEWISE(-) LANEWISE(*)
inline void operator+=(float4& a, float4 b) { a = a + b; }
inline float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
