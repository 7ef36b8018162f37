// The types, limits and few functions of C's library that device code can use.
#pragma once
#include "builtins.h"

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t, ssize_t, intptr_t, intmax_t;
typedef __SIZE_TYPE__ uintptr_t, uintmax_t;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef __INT64_TYPE__ int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t, ushort;
typedef unsigned uint32_t, uint;
typedef __UINT64_TYPE__ uint64_t;
typedef unsigned long ulong;
#define __KG_WIDTH(bits, fast) \
  typedef int##bits##_t int_least##bits##_t; typedef uint##bits##_t uint_least##bits##_t; \
  typedef int##fast##_t int_fast##bits##_t; typedef uint##fast##_t uint_fast##bits##_t; \
  namespace std { using ::int_least##bits##_t, ::uint_least##bits##_t, ::int_fast##bits##_t, ::uint_fast##bits##_t; }
__KG_WIDTH(8, 8) __KG_WIDTH(16, 64) __KG_WIDTH(32, 64) __KG_WIDTH(64, 64)

#define NULL __null
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX INT_MAX
#define offsetof(type, member) __builtin_offsetof(type, member)
// Assertions are taken to hold.
#define assert(...) ((void)sizeof((__VA_ARGS__) ? 1 : 0))

#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-INT_MAX - 1)
#define INT_MAX __INT_MAX__
#define UINT_MAX (~0u)
#define LONG_MIN (-LONG_MAX - 1)
#define LONG_MAX __LONG_MAX__
#define ULONG_MAX (~0ul)
#define LLONG_MIN (-LLONG_MAX - 1)
#define LLONG_MAX __LONG_LONG_MAX__
#define ULLONG_MAX (~0ull)
#define INT8_MIN SCHAR_MIN
#define INT8_MAX SCHAR_MAX
#define UINT8_MAX UCHAR_MAX
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT16_MAX USHRT_MAX
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define INT64_MIN (-INT64_MAX - 1)
#define INT64_MAX __INT64_MAX__
#define UINT64_MAX __UINT64_MAX__
#define SIZE_MAX __SIZE_MAX__
#define INT32_C(value) value
#define UINT32_C(value) value##u
#define INT64_C(value) int64_t(value##ll)
#define UINT64_C(value) uint64_t(value##ull)
#define FLT_RADIX 2
#define FLT_TRUE_MIN __FLT_DENORM_MIN__
#define FLT_MIN __FLT_MIN__
#define FLT_MAX __FLT_MAX__
#define FLT_EPSILON __FLT_EPSILON__
#define FLT_MANT_DIG __FLT_MANT_DIG__
#define FLT_DIG __FLT_DIG__
#define FLT_MIN_EXP __FLT_MIN_EXP__
#define FLT_MAX_EXP __FLT_MAX_EXP__
#define DBL_MIN __DBL_MIN__
#define DBL_MAX __DBL_MAX__
#define DBL_EPSILON __DBL_EPSILON__
#define DBL_MANT_DIG __DBL_MANT_DIG__
#define DBL_DIG __DBL_DIG__
#define DBL_MIN_EXP __DBL_MIN_EXP__
#define DBL_MAX_EXP __DBL_MAX_EXP__

__KG_BEGIN
template <class... Args> int printf(const char* format, Args...) __asm("printf");
inline void* memcpy(void* to, const void* from, size_t bytes) { return __builtin_memcpy(to, from, bytes); }
// These keep the alignment that the pointers' types promise.
template <class To, class From> void* memcpy(To* to, const From* from, size_t bytes) {
  return __builtin_memcpy(to, from, bytes);
}
template <class To> void* memset(To* to, int byte, size_t bytes) { return __builtin_memset(to, byte, bytes); }
inline void* memset(void* to, int byte, size_t bytes) { return __builtin_memset(to, byte, bytes); }
inline void* operator new(size_t, void* place) noexcept { return place; }
__KG_END

namespace std {
using ::int16_t, ::int32_t, ::int64_t, ::int8_t, ::uint16_t, ::uint32_t, ::uint64_t, ::uint8_t;
using ::intptr_t, ::ptrdiff_t, ::size_t, ::uintptr_t;
using ::memcpy, ::memset, ::printf;
using nullptr_t = decltype(nullptr);
enum class byte : unsigned char {};
}  // namespace std
