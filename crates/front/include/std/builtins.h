// How these headers reach the IR. A function whose symbol is `kerngrad.NAME` is OpenCL's built-in
// NAME on the types of the call, and `_u` after it says that the first operand is unsigned.
#pragma once

#define __KG_BUILTIN(name) __asm("kerngrad." #name)

// Marks a kernel, or gives it a required group size or sub-group size. Zero says nothing.
#define __KG_PROPERTIES(is_kernel, x, y, z, sub_group_size) \
  __attribute__((used, annotate("kerngrad", is_kernel, x, y, z, sub_group_size)))

// Functions between these serve host and device, and have no source lines of their own.
#ifdef __CUDA__
#define __KG_TARGETS(edge) __KG_PRAGMA(clang force_cuda_host_device edge)
#else
#define __KG_TARGETS(edge)
#endif
#define __KG_PRAGMA(text) _Pragma(#text)
#define __KG_BEGIN \
  __KG_TARGETS(begin) __KG_PRAGMA(clang attribute push(__attribute__((nodebug)), apply_to = hasType(functionType)))
#define __KG_END __KG_PRAGMA(clang attribute pop) __KG_TARGETS(end)

__KG_BEGIN
namespace __kerngrad {

#if __clang_major__ >= 17
using half = _Float16;
#else
using half = __fp16;
#endif

struct registration {
  void* kernel;
  const char* name;
};

template <class T> concept integer = __is_integral(T);
template <class T> concept real = __is_floating_point(T);
template <class T> concept number = __is_arithmetic(T);

long global_id(int) __KG_BUILTIN(get_global_id);
long local_id(int) __KG_BUILTIN(get_local_id);
long group_id(int) __KG_BUILTIN(get_group_id);
long global_size(int) __KG_BUILTIN(get_global_size);
long local_size(int) __KG_BUILTIN(get_local_size);
long num_groups(int) __KG_BUILTIN(get_num_groups);
long local_linear_id() __KG_BUILTIN(get_local_linear_id);
int lane() __KG_BUILTIN(get_sub_group_local_id);
int lanes() __KG_BUILTIN(get_sub_group_size);

constexpr int local_memory = 1, all_memory = 3;
void barrier(int memory) __KG_BUILTIN(barrier);
void sub_group_barrier(int memory) __KG_BUILTIN(sub_group_barrier);
void fence(int memory) __KG_BUILTIN(mem_fence);

// Declares `name(first, rest...)`, which gives a `Result`, for numbers of either sign.
#define __KG_GENERIC(name, First, Result) \
  template <class T, class... Rest> Result name(First, Rest...) __KG_BUILTIN(name); \
  template <class T, class... Rest> requires(__is_unsigned(T)) \
  Result name(First, Rest...) __KG_BUILTIN(name##_u);

#define __KG_COMBINING(kind) \
  __KG_GENERIC(kind##_add, T, T) __KG_GENERIC(kind##_mul, T, T) __KG_GENERIC(kind##_min, T, T) \
  __KG_GENERIC(kind##_max, T, T) __KG_GENERIC(kind##_and, T, T) __KG_GENERIC(kind##_or, T, T) \
  __KG_GENERIC(kind##_xor, T, T)

__KG_COMBINING(sub_group_reduce)
__KG_COMBINING(work_group_reduce)
__KG_GENERIC(sub_group_shuffle, T, T)

__KG_GENERIC(atomic_add, T*, T)
__KG_GENERIC(atomic_sub, T*, T)
__KG_GENERIC(atomic_min, T*, T)
__KG_GENERIC(atomic_max, T*, T)
__KG_GENERIC(atomic_and, T*, T)
__KG_GENERIC(atomic_or, T*, T)
__KG_GENERIC(atomic_xor, T*, T)
__KG_GENERIC(atomic_xchg, T*, T)
__KG_GENERIC(atomic_cmpxchg, T*, T)

__KG_GENERIC(min, T, T)
__KG_GENERIC(max, T, T)
__KG_GENERIC(abs, T, T)
__KG_GENERIC(abs_diff, T, T)
__KG_GENERIC(clz, T, T)
__KG_GENERIC(ctz, T, T)
__KG_GENERIC(popcount, T, T)
__KG_GENERIC(mul_hi, T, T)
__KG_GENERIC(hadd, T, T)
__KG_GENERIC(rhadd, T, T)

// Applies `move` to a number, or to each word of a struct.
template <class T, class Move> T by_words(T x, Move move) {
  if constexpr (__is_same(T, bool)) {
    return move(int(x)) != 0;
  } else if constexpr (number<T>) {
    return move(x);
  } else if constexpr (requires { x.__map(move); }) {
    return x.__map(move);
  } else if constexpr (sizeof(T) % 4 == 0) {
    for (int i = 0; i < int(sizeof(T) / 4); i++) ((int*)&x)[i] = move(((int*)&x)[i]);
    return x;
  } else {
    for (int i = 0; i < int(sizeof(T)); i++) ((char*)&x)[i] = move(((char*)&x)[i]);
    return x;
  }
}

}  // namespace __kerngrad
__KG_END
