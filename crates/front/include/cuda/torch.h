// What the kernels of PyTorch's extensions take from its headers.
#pragma once

#define C10_HOST __host__
#define C10_DEVICE __device__
#define C10_HOST_DEVICE __host__ __device__
#define C10_WARP_SIZE 32
#define C10_LAUNCH_BOUNDS_1(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks)
#define CUDA_KERNEL_ASSERT(...) assert(__VA_ARGS__)
#define CUDA_KERNEL_LOOP_TYPE(i, count, Index) \
  for (Index i = blockIdx.x * blockDim.x + threadIdx.x; i < (count); i += blockDim.x * gridDim.x)
#define CUDA_KERNEL_LOOP(i, count) CUDA_KERNEL_LOOP_TYPE(i, count, int)

__KG_BEGIN
namespace c10 {}

namespace at {

template <class T> struct DefaultPtrTraits { using PtrType = T*; };
template <class T> struct RestrictPtrTraits { using PtrType = T* __restrict__; };
template <class T> using opmath_type = T;

// One index at a time is taken off, until an element is left.
template <class T, size_t count, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
struct TensorAccessor {
  T* __data;
  const Index *__sizes, *__strides;

  T* data() const { return __data; }
  Index size(int dimension) const { return __sizes[dimension]; }
  Index stride(int dimension) const { return __strides[dimension]; }
  decltype(auto) operator[](Index i) const {
    if constexpr (count == 1) return __data[i * __strides[0]];
    else return TensorAccessor<T, count - 1, Traits, Index>{__data + i * __strides[0], __sizes + 1, __strides + 1};
  }
};

template <class T, size_t count, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
struct GenericPackedTensorAccessor {
  typename Traits<T>::PtrType __data;
  Index sizes[count], strides[count];

  T* data() const { return __data; }
  Index size(int dimension) const { return sizes[dimension]; }
  Index stride(int dimension) const { return strides[dimension]; }
  decltype(auto) operator[](Index i) const { return TensorAccessor<T, count, Traits, Index>{__data, sizes, strides}[i]; }
};

template <class T, size_t count, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, count, Traits, int32_t>;
template <class T, size_t count, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, count, Traits, int64_t>;
template <class T, size_t count, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, count, Traits, Index>;

}  // namespace at

namespace torch {
using namespace at;
}

template <class T> T gpuAtomicAdd(T* at, typename __kerngrad::exactly<T>::type x) { return atomicAdd(at, x); }
template <class T> void gpuAtomicAddNoReturn(T* at, typename __kerngrad::exactly<T>::type x) { atomicAdd(at, x); }
__KG_END
