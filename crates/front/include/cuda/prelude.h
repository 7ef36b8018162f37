// What every CUDA source sees without an include.
#pragma once

#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
#define CUDA_VERSION 12000
#define CUDART_VERSION 12000

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global)) __KG_PROPERTIES(1, 0, 0, 0, 32)
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __device__
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define __grid_constant__
#define __launch_bounds__(...)
#define __maxnreg__(count)

#include "../std/math.h"
#include "vectors.h"

__KG_BEGIN
namespace __kerngrad {
// An object whose members `x`, `y` and `z` ask the launch.
#define __KG_LAUNCH_VARIABLE(name, query) \
  struct name##_type { \
    static unsigned get_x() { return query(0); } \
    static unsigned get_y() { return query(1); } \
    static unsigned get_z() { return query(2); } \
    __declspec(property(get = get_x)) unsigned x; \
    __declspec(property(get = get_y)) unsigned y; \
    __declspec(property(get = get_z)) unsigned z; \
    operator uint3() const { return {get_x(), get_y(), get_z()}; } \
    operator dim3() const { return {get_x(), get_y(), get_z()}; } \
  };
__KG_LAUNCH_VARIABLE(threadIdx, local_id)
__KG_LAUNCH_VARIABLE(blockIdx, group_id)
__KG_LAUNCH_VARIABLE(blockDim, local_size)
__KG_LAUNCH_VARIABLE(gridDim, num_groups)
}  // namespace __kerngrad

constexpr __kerngrad::threadIdx_type threadIdx;
constexpr __kerngrad::blockIdx_type blockIdx;
constexpr __kerngrad::blockDim_type blockDim;
constexpr __kerngrad::gridDim_type gridDim;
constexpr int warpSize = 32;
__KG_END

#include "atomics.h"
#include "intrinsics.h"
#include "runtime.h"
#include "warps.h"
