// What CUDA adds to the math library, and its intrinsics.
#pragma once

#define CUDART_INF_F INFINITY
#define CUDART_NAN_F NAN
#define CUDART_MAX_NORMAL_F FLT_MAX
#define CUDART_MIN_DENORM_F FLT_TRUE_MIN
#define CUDART_ZERO_F 0.0f
#define CUDART_ONE_F 1.0f
#define CUDART_PI_F float(M_PI)
#define CUDART_PIO2_F float(M_PI_2)
#define CUDART_PIO4_F float(M_PI_4)
#define CUDART_2_OVER_PI_F float(M_2_PI)
#define CUDART_SQRT_2_OVER_PI_F float(M_2_SQRTPI * M_SQRT1_2)
#define CUDART_SQRT_TWO_F float(M_SQRT2)
#define CUDART_SQRT_HALF_F float(M_SQRT1_2)
#define CUDART_LN2_F float(M_LN2)
#define CUDART_LNT_F float(M_LN10)
#define CUDART_L2E_F float(M_LOG2E)
#define CUDART_INF HUGE_VAL
#define CUDART_NAN double(NAN)
#define CUDART_PI M_PI

__KG_BEGIN
namespace __kerngrad {
template <class T> concept ordered = number<T> || __is_enum(T);
}
template <__kerngrad::ordered A, __kerngrad::ordered B> auto min(A a, B b) {
  return __kerngrad::min(decltype(a + b)(a), decltype(a + b)(b));
}
template <__kerngrad::ordered A, __kerngrad::ordered B> auto max(A a, B b) {
  return __kerngrad::max(decltype(a + b)(a), decltype(a + b)(b));
}
// These come before `std::min` and `std::max` under `using namespace std`, and pass over a NaN.
#define __KG_FLOAT_EXTREMES(T) \
  inline T min(T a, T b) { return __kerngrad::min(a, b); } \
  inline T max(T a, T b) { return __kerngrad::max(a, b); }
__KG_FLOAT_EXTREMES(float) __KG_FLOAT_EXTREMES(double)
unsigned umin(unsigned, unsigned) __KG_BUILTIN(min_u);
unsigned umax(unsigned, unsigned) __KG_BUILTIN(max_u);
long long llmin(long long, long long) __KG_BUILTIN(min);
long long llmax(long long, long long) __KG_BUILTIN(max);
unsigned long long ullmin(unsigned long long, unsigned long long) __KG_BUILTIN(min_u);
unsigned long long ullmax(unsigned long long, unsigned long long) __KG_BUILTIN(max_u);

__KG_UNARY(cospi) __KG_UNARY(exp10) __KG_UNARY(rsqrt) __KG_UNARY(sinpi)

// Defines `name` for `double`, and both it and its C spelling for `float`.
#define __KG_COMPOSED(Result, name, params, ...) \
  __KG_COMPOSED_FOR(float, Result, name##f, params, __VA_ARGS__) \
  __KG_COMPOSED_FOR(float, Result, name, params, __VA_ARGS__) \
  __KG_COMPOSED_FOR(double, Result, name, params, __VA_ARGS__)
#define __KG_COMPOSED_FOR(Float, Result, name, params, ...) \
  template <class T = Float> requires(__is_same(T, Float)) Result(Float) name params(Float) { return __VA_ARGS__; }
#define __KG_SAME(T) T
#define __KG_NONE(T) void
#define __KG_X(T) (T x)
#define __KG_XY(T) (T x, T y)
#define __KG_XYZ(T) (T x, T y, T z)
#define __KG_XYZW(T) (T x, T y, T z, T w)
#define __KG_BOTH(T) (T x, T* sine, T* cosine)

namespace __kerngrad {
// The `y >= 0` with `erf(y) = x` and `erfc(y) = rest`, where the two add up to 1. The guess is
// rounded so that it has no derivative, and Newton's steps then settle the slopes with the value.
template <class T> T invert_erf(T x, T rest) {
  if (rest == 0) return INFINITY;
  T depth = -log(rest * (1 + x)), shift = T(4.33) - depth / 2;
  T y = rint(1024 * sqrt(fmax(sqrt(shift * shift + T(6.8) * depth) - shift, T(0)))) / 1024;
  for (int step = 0; step < (sizeof(T) == 4 ? 3 : 5); step++) {
    T slope = T(M_2_SQRTPI) * exp(-y * y), tail = erfc(y);
    y += (x < T(0.5) ? x - erf(y) : tail * log(tail / rest)) / slope;
  }
  return y;
}
}  // namespace __kerngrad

__KG_COMPOSED(__KG_SAME, erfinv, __KG_X, (x < 0 ? -1 : 1) * __kerngrad::invert_erf(x < 0 ? -x : +x, x < 0 ? 1 + x : 1 - x))
__KG_COMPOSED(__KG_SAME, erfcinv, __KG_X, (x > 1 ? -1 : 1) * __kerngrad::invert_erf(x > 1 ? x - 1 : 1 - x, x > 1 ? 2 - x : +x))
__KG_COMPOSED(__KG_SAME, normcdfinv, __KG_X, -T(M_SQRT2) * erfcinv(2 * x))
__KG_COMPOSED(__KG_SAME, rcbrt, __KG_X, 1 / cbrt(x))
__KG_COMPOSED(__KG_SAME, normcdf, __KG_X, erfc(-x * T(M_SQRT1_2)) / 2)
__KG_COMPOSED(__KG_SAME, rhypot, __KG_XY, 1 / hypot(x, y))
__KG_COMPOSED(__KG_SAME, norm3d, __KG_XYZ, hypot(hypot(x, y), z))
__KG_COMPOSED(__KG_SAME, rnorm3d, __KG_XYZ, 1 / norm3d(x, y, z))
__KG_COMPOSED(__KG_SAME, norm4d, __KG_XYZW, hypot(hypot(x, y), hypot(z, w)))
__KG_COMPOSED(__KG_SAME, rnorm4d, __KG_XYZW, 1 / norm4d(x, y, z, w))
__KG_COMPOSED(__KG_NONE, sincos, __KG_BOTH, void((*sine = sin(x), *cosine = cos(x))))
__KG_COMPOSED(__KG_NONE, sincospi, __KG_BOTH, void((*sine = sinpi(x), *cosine = cospi(x))))

float __cosf(float) __KG_BUILTIN(native_cos);
float __sinf(float) __KG_BUILTIN(native_sin);
float __tanf(float) __KG_BUILTIN(native_tan);
float __tanhf(float) __KG_BUILTIN(tanh);
float __expf(float) __KG_BUILTIN(native_exp);
float __exp2f(float) __KG_BUILTIN(native_exp2);
float __exp10f(float) __KG_BUILTIN(native_exp10);
float __logf(float) __KG_BUILTIN(native_log);
float __log2f(float) __KG_BUILTIN(native_log2);
float __log10f(float) __KG_BUILTIN(native_log10);
float __powf(float, float) __KG_BUILTIN(native_powr);
float __fdividef(float, float) __KG_BUILTIN(native_divide);
inline float fdividef(float x, float y) { return x / y; }
inline void __sincosf(float x, float* sine, float* cosine) { *sine = __sinf(x), *cosine = __cosf(x); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0.0f), 1.0f); }

// A product that is rounded on its own keeps the whole kernel from fusing any.
#define __KG_NEAREST(T, prefix) \
  inline T prefix##add_rn(T x, T y) { return x + y; } \
  inline T prefix##sub_rn(T x, T y) { return x - y; } \
  inline T prefix##mul_rn(T x, T y) { __KG_PRAGMA(clang fp contract(off)) return x * y; } \
  inline T prefix##div_rn(T x, T y) { return x / y; } \
  inline T prefix##rcp_rn(T x) { return 1 / x; } \
  T prefix##sqrt_rn(T) __KG_BUILTIN(sqrt);
__KG_NEAREST(float, __f)
__KG_NEAREST(double, __d)
float __frsqrt_rn(float) __KG_BUILTIN(rsqrt);
float __fmaf_rn(float, float, float) __KG_BUILTIN(fma);
double __fma_rn(double, double, double) __KG_BUILTIN(fma);

#define __KG_CONVERSION(name, To, From, builtin, sign) \
  To name##_rn(From) __KG_BUILTIN(builtin##_rte##sign); \
  To name##_rz(From) __KG_BUILTIN(builtin##_rtz##sign); \
  To name##_ru(From) __KG_BUILTIN(builtin##_rtp##sign); \
  To name##_rd(From) __KG_BUILTIN(builtin##_rtn##sign);
#define __KG_CONVERSIONS(T) \
  __KG_CONVERSION(__##T##2int, int, T, convert_int_sat, ) \
  __KG_CONVERSION(__##T##2uint, unsigned, T, convert_uint_sat, ) \
  __KG_CONVERSION(__##T##2ll, long long, T, convert_long_sat, ) \
  __KG_CONVERSION(__##T##2ull, unsigned long long, T, convert_ulong_sat, ) \
  __KG_CONVERSION(__int2##T, T, int, convert_##T, ) \
  __KG_CONVERSION(__ll2##T, T, long long, convert_##T, ) \
  __KG_CONVERSION(__uint2##T, T, unsigned, convert_##T, _u) \
  __KG_CONVERSION(__ull2##T, T, unsigned long long, convert_##T, _u)
__KG_CONVERSIONS(float)
__KG_CONVERSIONS(double)
__KG_CONVERSION(__double2float, float, double, convert_float, )

inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double((unsigned long long)high << 32 | unsigned(low));
}

int __popc(unsigned) __KG_BUILTIN(popcount);
int __clz(int) __KG_BUILTIN(clz);
int __mulhi(int, int) __KG_BUILTIN(mul_hi);
unsigned __umulhi(unsigned, unsigned) __KG_BUILTIN(mul_hi_u);
long long __mul64hi(long long, long long) __KG_BUILTIN(mul_hi);
unsigned long long __umul64hi(unsigned long long, unsigned long long) __KG_BUILTIN(mul_hi_u);
int __hadd(int, int) __KG_BUILTIN(hadd);
int __rhadd(int, int) __KG_BUILTIN(rhadd);
unsigned __uhadd(unsigned, unsigned) __KG_BUILTIN(hadd_u);
unsigned __urhadd(unsigned, unsigned) __KG_BUILTIN(rhadd_u);
inline int __popcll(unsigned long long x) { return __kerngrad::popcount(x); }
inline int __clzll(long long x) { return __kerngrad::clz(x); }
inline int __ffs(int x) { return x == 0 ? 0 : __kerngrad::ctz(x) + 1; }
inline int __ffsll(long long x) { return x == 0 ? 0 : __kerngrad::ctz(x) + 1; }
inline int __mul24(int x, int y) { return unsigned(x << 8 >> 8) * unsigned(y << 8 >> 8); }
inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
inline unsigned __sad(int x, int y, unsigned z) { return __kerngrad::abs_diff(x, y) + z; }
inline unsigned __usad(unsigned x, unsigned y, unsigned z) { return __kerngrad::abs_diff(x, y) + z; }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) {
  return ((unsigned long long)high << 32 | low) << (by & 31) >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) {
  return ((unsigned long long)high << 32 | low) >> (by & 31);
}
inline unsigned __brev(unsigned x) {
  x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
  x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
  x = (x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f);
  return x << 24 | (x & 0xff00) << 8 | (x >> 8 & 0xff00) | x >> 24;
}
inline unsigned long long __brevll(unsigned long long x) { return (unsigned long long)__brev(x) << 32 | __brev(x >> 32); }
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned picks) {
  unsigned long long bytes = (unsigned long long)high << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; i++) result |= unsigned(bytes >> 8 * (picks >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

// Hints to the caches change no result.
#define __KG_LOAD(name) template <class T> T name(const T* at) { return *at; }
#define __KG_STORE(name) \
  template <class T> void name(T* at, typename __kerngrad::exactly<T>::type x) { *at = x; }
__KG_LOAD(__ldg) __KG_LOAD(__ldca) __KG_LOAD(__ldcg) __KG_LOAD(__ldcs) __KG_LOAD(__ldlu)
template <class T> T __ldcv(const T* at) { return *(const volatile T*)at; }
__KG_STORE(__stwb) __KG_STORE(__stcg) __KG_STORE(__stcs) __KG_STORE(__stwt)

inline void __nanosleep(unsigned) {}
[[noreturn]] inline void __trap() { __builtin_trap(); }
__KG_END
