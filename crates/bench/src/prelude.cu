// Makes the workloads' OpenCL C compile as CUDA, with `-default-device`, once its pointers have
// lost their address spaces.
#define kernel extern "C" __global__
#define local __shared__
#define barrier(flags) __syncthreads()
#define atomic_add_float atomicAdd

#define ALONG(vector, axis) ((axis) == 0 ? vector.x : (axis) == 1 ? vector.y : vector.z)
#define get_local_id(axis) ALONG(threadIdx, axis)
#define get_local_size(axis) ALONG(blockDim, axis)
#define get_group_id(axis) ALONG(blockIdx, axis)
#define get_num_groups(axis) ALONG(gridDim, axis)
#define get_global_id(axis) (get_group_id(axis) * get_local_size(axis) + get_local_id(axis))
#define get_global_size(axis) (get_num_groups(axis) * get_local_size(axis))
