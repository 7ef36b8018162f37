// <cmath>.
#pragma once
#include "c.h"

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VAL __builtin_inf()
#define HUGE_VALF __builtin_inff()
#define MAXFLOAT FLT_MAX
#define M_E 2.718281828459045235
#define M_LOG2E 1.442695040888963407
#define M_LOG10E 0.434294481903251828
#define M_LN2 0.693147180559945309
#define M_LN10 2.302585092994045684
#define M_PI 3.141592653589793238
#define M_PI_2 (M_PI / 2)
#define M_PI_4 (M_PI / 4)
#define M_1_PI 0.318309886183790672
#define M_2_PI (2 * M_1_PI)
#define M_2_SQRTPI 1.128379167095512574
#define M_SQRT2 1.414213562373095049
#define M_SQRT1_2 (M_SQRT2 / 2)

// `params` spells the parameters, given the type of the floats among them.
#define __KG_OVERLOADS(name, builtin, params) \
  float name##f params(float) __KG_BUILTIN(builtin); \
  float name params(float) __KG_BUILTIN(builtin); \
  double name params(double) __KG_BUILTIN(builtin); \
  namespace std { using ::name, ::name##f; }
#define __KG_ONE(T) (T)
#define __KG_TWO(T) (T, T)
#define __KG_THREE(T) (T, T, T)
#define __KG_WITH_INT(T) (T, int)
#define __KG_WITH_INT_RESULT(T) (T, int*)
#define __KG_WITH_RESULT(T) (T, T*)
#define __KG_TWO_WITH_INT_RESULT(T) (T, T, int*)

#define __KG_UNARY(name) \
  template <__kerngrad::integer T> double name(T); \
  __KG_OVERLOADS(name, name, __KG_ONE) \
  template <__kerngrad::integer T> double name(T x) { return name(double(x)); }
#define __KG_BINARY(name) \
  template <__kerngrad::number A, __kerngrad::number B> double name(A, B); \
  __KG_OVERLOADS(name, name, __KG_TWO) \
  template <__kerngrad::number A, __kerngrad::number B> double name(A x, B y) { return name(double(x), double(y)); }
#define __KG_TEST(name) \
  namespace __kerngrad { template <class T> int name(T) __KG_BUILTIN(name); } \
  template <__kerngrad::number T> bool name(T x) { return __kerngrad::name(decltype(x + 0.0f)(x)); } \
  namespace std { using ::name; }
#define __KG_TO_INTEGER(Result, name, rounded) \
  inline Result name##f(float x) { return rounded(x); } \
  template <__kerngrad::number T> Result name(T x) { return rounded(x); } \
  namespace std { using ::name, ::name##f; }

__KG_BEGIN
// With a whole exponent the base may be negative, and nothing is widened.
float pow(float, int) __KG_BUILTIN(pown);
double pow(double, int) __KG_BUILTIN(pown);

__KG_UNARY(acos) __KG_UNARY(acosh) __KG_UNARY(asin) __KG_UNARY(asinh) __KG_UNARY(atan)
__KG_UNARY(atanh) __KG_UNARY(cbrt) __KG_UNARY(ceil) __KG_UNARY(cos) __KG_UNARY(cosh)
__KG_UNARY(erf) __KG_UNARY(erfc) __KG_UNARY(exp) __KG_UNARY(exp2) __KG_UNARY(expm1)
__KG_UNARY(fabs) __KG_UNARY(floor) __KG_UNARY(lgamma) __KG_UNARY(log) __KG_UNARY(log10)
__KG_UNARY(log1p) __KG_UNARY(log2) __KG_UNARY(logb) __KG_UNARY(rint) __KG_UNARY(round)
__KG_UNARY(sin) __KG_UNARY(sinh) __KG_UNARY(sqrt) __KG_UNARY(tan) __KG_UNARY(tanh)
__KG_UNARY(tgamma) __KG_UNARY(trunc)

__KG_BINARY(atan2) __KG_BINARY(copysign) __KG_BINARY(fdim) __KG_BINARY(fmax) __KG_BINARY(fmin)
__KG_BINARY(fmod) __KG_BINARY(hypot) __KG_BINARY(nextafter) __KG_BINARY(pow) __KG_BINARY(remainder)

template <__kerngrad::number A, __kerngrad::number B, __kerngrad::number C> auto fma(A x, B y, C z);
__KG_OVERLOADS(fma, fma, __KG_THREE)
template <__kerngrad::number A, __kerngrad::number B, __kerngrad::number C> auto fma(A x, B y, C z) {
  using Widest = decltype(x + y + z + 0.0f);
  return fma(Widest(x), Widest(y), Widest(z));
}
__KG_OVERLOADS(nearbyint, rint, __KG_ONE)
__KG_OVERLOADS(ldexp, ldexp, __KG_WITH_INT)
__KG_OVERLOADS(scalbn, ldexp, __KG_WITH_INT)
__KG_OVERLOADS(frexp, frexp, __KG_WITH_INT_RESULT)
__KG_OVERLOADS(modf, modf, __KG_WITH_RESULT)
__KG_OVERLOADS(remquo, remquo, __KG_TWO_WITH_INT_RESULT)

__KG_TEST(isfinite) __KG_TEST(isinf) __KG_TEST(isnan) __KG_TEST(isnormal) __KG_TEST(signbit)

__KG_TO_INTEGER(long, lrint, rint) __KG_TO_INTEGER(long long, llrint, rint)
__KG_TO_INTEGER(long, lround, round) __KG_TO_INTEGER(long long, llround, round)

int ilogbf(float) __KG_BUILTIN(ilogb);
int ilogb(float) __KG_BUILTIN(ilogb);
int ilogb(double) __KG_BUILTIN(ilogb);
float abs(float) __KG_BUILTIN(fabs);
double abs(double) __KG_BUILTIN(fabs);
int abs(int) __KG_BUILTIN(abs);
long abs(long) __KG_BUILTIN(abs);
long long abs(long long) __KG_BUILTIN(abs);
long labs(long) __KG_BUILTIN(abs);
long long llabs(long long) __KG_BUILTIN(abs);
inline float nanf(const char*) { return NAN; }
inline double nan(const char*) { return NAN; }

namespace std {
using ::abs, ::ilogb, ::ilogbf, ::labs, ::llabs, ::nan, ::nanf;
template <__kerngrad::real T> T hypot(T x, T y, T z) { return hypot(hypot(x, y), z); }
template <__kerngrad::real T> constexpr T lerp(T a, T b, T t) { return a + t * (b - a); }
}  // namespace std
__KG_END
