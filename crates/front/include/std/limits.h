// <limits> and <numbers>.
#pragma once
#include "math.h"

__KG_BEGIN
namespace std {

template <class T> struct numeric_limits {
  static constexpr bool is_specialized = false, is_integer = false, is_signed = false;
  static constexpr bool is_iec559 = false, has_infinity = false;
};
template <class T> struct numeric_limits<const T> : numeric_limits<T> {};

template <class T> requires(__is_integral(T) && !__is_const(T)) struct numeric_limits<T> {
  static constexpr bool is_specialized = true, is_integer = true, is_signed = __is_signed(T);
  static constexpr bool is_iec559 = false, has_infinity = false;
  static constexpr int digits = __is_same(T, bool) ? 1 : 8 * sizeof(T) - is_signed;
  static constexpr T max() { return T(~0ull >> (64 - digits)); }
  static constexpr T min() { return is_signed ? T(-max() - 1) : T(0); }
  static constexpr T lowest() { return min(); }
  static constexpr T epsilon() { return 0; }
  static constexpr T infinity() { return 0; }
};

constexpr int __KG_HALF_MANT_DIG__ = 11, __KG_HALF_DIG__ = 3, __KG_HALF_MIN_EXP__ = -13, __KG_HALF_MAX_EXP__ = 16;
constexpr float __KG_HALF_MAX__ = 65504, __KG_HALF_MIN__ = 0x1p-14, __KG_HALF_DENORM_MIN__ = 0x1p-24, __KG_HALF_EPSILON__ = 0x1p-10;

#define __KG_FLOAT_LIMITS(T, prefix) \
  template <> struct numeric_limits<T> { \
    static constexpr bool is_specialized = true, is_integer = false, is_signed = true; \
    static constexpr bool is_iec559 = true, has_infinity = true, has_quiet_NaN = true; \
    static constexpr int digits = __##prefix##_MANT_DIG__, digits10 = __##prefix##_DIG__; \
    static constexpr int min_exponent = __##prefix##_MIN_EXP__, max_exponent = __##prefix##_MAX_EXP__; \
    static constexpr T max() { return __##prefix##_MAX__; } \
    static constexpr T min() { return __##prefix##_MIN__; } \
    static constexpr T lowest() { return -max(); } \
    static constexpr T denorm_min() { return __##prefix##_DENORM_MIN__; } \
    static constexpr T epsilon() { return __##prefix##_EPSILON__; } \
    static constexpr T infinity() { return INFINITY; } \
    static constexpr T quiet_NaN() { return NAN; } \
  };
__KG_FLOAT_LIMITS(float, FLT)
__KG_FLOAT_LIMITS(double, DBL)
__KG_FLOAT_LIMITS(__kerngrad::half, KG_HALF)

namespace numbers {
#define __KG_NUMBER(name, value) \
  template <class T> constexpr T name##_v = T(value); \
  constexpr double name = value;
__KG_NUMBER(e, M_E) __KG_NUMBER(pi, M_PI) __KG_NUMBER(inv_pi, M_1_PI) __KG_NUMBER(sqrt2, M_SQRT2)
__KG_NUMBER(ln2, M_LN2) __KG_NUMBER(ln10, M_LN10) __KG_NUMBER(log2e, M_LOG2E)
}  // namespace numbers

}  // namespace std
__KG_END
