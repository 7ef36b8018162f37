// `__half` and `__half2`. Each operation is done in `float` and then rounded.
#pragma once

__KG_BEGIN
struct __half {
  __kerngrad::half __value;
  __half() = default;
  template <__kerngrad::number T> constexpr __half(T x) : __value(x) {}
  constexpr operator float() const { return __value; }
  template <class Move> __half __map(Move move) const { return move(__value); }
};

struct alignas(4) __half2 {
  __half x, y;
  __half2() = default;
  constexpr __half2(__half x, __half y) : x(x), y(y) {}
  template <class Move> __half2 __map(Move move) const { return {x.__map(move), y.__map(move)}; }
};

typedef __half half, nv_half;
typedef __half2 half2, nv_half2;

#define __KG_HALF_OPERATOR(op, name) \
  inline __half operator op(__half a, __half b) { return float(a) op float(b); } \
  inline __half2 operator op(__half2 a, __half2 b) { return {a.x op b.x, a.y op b.y}; } \
  inline __half& operator op##=(__half& a, __half b) { return a = a op b; } \
  inline __half2& operator op##=(__half2& a, __half2 b) { return a = a op b; } \
  inline __half __h##name(__half a, __half b) { return a op b; } \
  inline __half __h##name##_rn(__half a, __half b) { return a op b; } \
  inline __half2 __h##name##2(__half2 a, __half2 b) { return a op b; } \
  inline __half2 __h##name##2_rn(__half2 a, __half2 b) { return a op b; }
__KG_HALF_OPERATOR(+, add) __KG_HALF_OPERATOR(-, sub) __KG_HALF_OPERATOR(*, mul) __KG_HALF_OPERATOR(/, div)
inline __half2 __h2div(__half2 a, __half2 b) { return a / b; }
inline __half operator-(__half a) { return -float(a); }
inline __half2 operator-(__half2 a) { return {-a.x, -a.y}; }

#define __KG_HALF_COMPARISON(op, name) \
  inline bool operator op(__half a, __half b) { return float(a) op float(b); } \
  inline __half2 __h##name##2(__half2 a, __half2 b) { return {a.x op b.x, a.y op b.y}; } \
  inline bool __hb##name##2(__half2 a, __half2 b) { return a.x op b.x && a.y op b.y; } \
  inline bool __h##name(__half a, __half b) { return a op b; }
__KG_HALF_COMPARISON(==, eq) __KG_HALF_COMPARISON(<, lt) __KG_HALF_COMPARISON(<=, le)
__KG_HALF_COMPARISON(>, gt) __KG_HALF_COMPARISON(>=, ge)
inline bool __hne(__half a, __half b) { return a < b || a > b; }
inline __half2 __hne2(__half2 a, __half2 b) { return {__hne(a.x, b.x), __hne(a.y, b.y)}; }
inline bool __hisnan(__half a) { return isnan(float(a)); }
inline int __hisinf(__half a) { return !isinf(float(a)) ? 0 : float(a) < 0 ? -1 : 1; }

#define __KG_HALF_UNARY(one, two, function) \
  inline __half one(__half a) { return function(float(a)); } \
  inline __half2 two(__half2 a) { return {one(a.x), one(a.y)}; }
#define __KG_HALF_MATH(name) __KG_HALF_UNARY(h##name, h2##name, name##f)
__KG_HALF_MATH(ceil) __KG_HALF_MATH(cos) __KG_HALF_MATH(exp) __KG_HALF_MATH(exp10) __KG_HALF_MATH(exp2)
__KG_HALF_MATH(floor) __KG_HALF_MATH(log) __KG_HALF_MATH(log10) __KG_HALF_MATH(log2) __KG_HALF_MATH(rint)
__KG_HALF_MATH(rsqrt) __KG_HALF_MATH(sin) __KG_HALF_MATH(sqrt) __KG_HALF_MATH(tanh) __KG_HALF_MATH(trunc)
__KG_HALF_UNARY(hrcp, h2rcp, __frcp_rn)
__KG_HALF_UNARY(__habs, __habs2, fabsf)
__KG_HALF_UNARY(__hneg, __hneg2, -)

inline __half __hmax(__half a, __half b) { return fmaxf(a, b); }
inline __half __hmin(__half a, __half b) { return fminf(a, b); }
inline __half __hfma(__half a, __half b, __half c) { return fmaf(a, b, c); }
inline __half __hfma_relu(__half a, __half b, __half c) { return __hfma(a, b, c) < __half(0) ? __half(0) : __hfma(a, b, c); }
inline __half2 __hmax2(__half2 a, __half2 b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; }
inline __half2 __hmin2(__half2 a, __half2 b) { return {__hmin(a.x, b.x), __hmin(a.y, b.y)}; }
inline __half2 __hfma2(__half2 a, __half2 b, __half2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }

namespace __kerngrad {
__KG_CONVERSION(to_half, __kerngrad::half, float, convert_half, )
}
#define __KG_HALF_ROUNDING(mode) \
  inline __half __float2half_##mode(float x) { return __kerngrad::to_half_##mode(x); } \
  inline __half __int2half_##mode(int x) { return __float2half_##mode(__int2float_##mode(x)); } \
  inline __half __uint2half_##mode(unsigned x) { return __float2half_##mode(__uint2float_##mode(x)); } \
  inline __half __short2half_##mode(short x) { return __float2half_##mode(x); } \
  inline unsigned __half2uint_##mode(__half x) { return __float2uint_##mode(x); } \
  inline int __half2int_##mode(__half x) { return __float2int_##mode(x); }
__KG_HALF_ROUNDING(rn) __KG_HALF_ROUNDING(rz) __KG_HALF_ROUNDING(ru) __KG_HALF_ROUNDING(rd)

inline __half __float2half(float x) { return x; }
inline __half __double2half(double x) { return x; }
inline float __half2float(__half x) { return x; }
inline __half2 make_half2(__half x, __half y) { return {x, y}; }
inline __half2 __halves2half2(__half x, __half y) { return {x, y}; }
inline __half2 __half2half2(__half x) { return {x, x}; }
inline __half2 __float2half2_rn(float x) { return {x, x}; }
inline __half2 __floats2half2_rn(float x, float y) { return {x, y}; }
inline __half2 __float22half2_rn(float2 v) { return {v.x, v.y}; }
inline float2 __half22float2(__half2 v) { return {v.x, v.y}; }
inline __half __low2half(__half2 v) { return v.x; }
inline __half __high2half(__half2 v) { return v.y; }
inline float __low2float(__half2 v) { return v.x; }
inline float __high2float(__half2 v) { return v.y; }
inline __half2 __low2half2(__half2 v) { return {v.x, v.x}; }
inline __half2 __high2half2(__half2 v) { return {v.y, v.y}; }
inline __half2 __lows2half2(__half2 a, __half2 b) { return {a.x, b.x}; }
inline __half2 __highs2half2(__half2 a, __half2 b) { return {a.y, b.y}; }
inline __half2 __lowhigh2highlow(__half2 v) { return {v.y, v.x}; }
inline short __half_as_short(__half x) { return __builtin_bit_cast(short, x); }
inline unsigned short __half_as_ushort(__half x) { return __builtin_bit_cast(unsigned short, x); }
inline __half __short_as_half(short bits) { return __builtin_bit_cast(__half, bits); }
inline __half __ushort_as_half(unsigned short bits) { return __builtin_bit_cast(__half, bits); }

template <class = void> __half atomicAdd(__half* at, __half x) { return __kerngrad::atomic_add(&at->__value, x.__value); }
template <class = void> __half2 atomicAdd(__half2* at, __half2 v) { return {atomicAdd(&at->x, v.x), atomicAdd(&at->y, v.y)}; }
__KG_END
