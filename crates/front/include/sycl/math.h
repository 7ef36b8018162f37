// SYCL's built-in functions, on scalars and element by element.
#pragma once

__KG_BEGIN
namespace __kerngrad::opencl {
#define __KG_ON_VECTORS(name) template <class T, class... Rest> T name(T, Rest...) __KG_BUILTIN(name);
__KG_ON_VECTORS(cross) __KG_ON_VECTORS(normalize) __KG_ON_VECTORS(fast_normalize)
#define __KG_TO_SCALAR(name) template <class T, class... Args> T name(Args...) __KG_BUILTIN(name);
__KG_TO_SCALAR(dot) __KG_TO_SCALAR(length) __KG_TO_SCALAR(distance)
__KG_TO_SCALAR(fast_length) __KG_TO_SCALAR(fast_distance)
}  // namespace __kerngrad::opencl

namespace sycl {

// The first vector among the types, or else what they have in common.
template <class... All> struct __widest;
template <class T> struct __widest<T> { using type = T; };
template <__vector T> struct __widest<T> { using type = typename T::__plain; };
template <__vector T, class U, class... Rest> struct __widest<T, U, Rest...> : __widest<T> {};
template <class T, class U, class... Rest> requires(!__vector<T>) struct __widest<T, U, Rest...>
    : __widest<typename std::conditional_t<__vector<U>, std::type_identity<U>, std::common_type<T, U>>::type, Rest...> {};
template <class... All> using __widest_t = typename __widest<All...>::type;
template <class T> using __element_t = decltype(__element(std::declval<T>(), 0));
template <class T> concept __operand = __scalar<T> || __vector<T>;
template <class T> concept __of_floats = __operand<T> && !__is_integral(__element_t<T>);
template <class T> concept __of_integers = __operand<T> && __is_integral(__element_t<T>);

template <class Result, class Each> Result __each(Each each) {
  if constexpr (__vector<Result>) return __generate<Result>(each);
  else return each(0);
}

#define __KG_DECLARE(builtin) namespace __raw { __KG_GENERIC(builtin, T, T) }
// All operands take one type, which is of this kind.
#define __KG_FUNCTION_AS(name, builtin, kind) \
  __KG_DECLARE(builtin) \
  template <__operand... All> requires kind<__widest_t<All...>> auto name(const All&... all) { \
    using Result = __widest_t<All...>; \
    return __each<Result>([&](int i) { return __raw::builtin(__element_t<Result>(__element(all, i))...); }); \
  }
#define __KG_FLOAT(name) __KG_FUNCTION_AS(name, name, __of_floats)
#define __KG_INTEGER(name) __KG_FUNCTION_AS(name, name, __of_integers)
#define __KG_EITHER(name) __KG_FUNCTION_AS(name, name, __operand)

__KG_FLOAT(acos) __KG_FLOAT(acosh) __KG_FLOAT(acospi) __KG_FLOAT(asin) __KG_FLOAT(asinh) __KG_FLOAT(asinpi)
__KG_FLOAT(atan) __KG_FLOAT(atan2) __KG_FLOAT(atan2pi) __KG_FLOAT(atanh) __KG_FLOAT(atanpi) __KG_FLOAT(cbrt)
__KG_FLOAT(ceil) __KG_FLOAT(copysign) __KG_FLOAT(cos) __KG_FLOAT(cosh) __KG_FLOAT(cospi) __KG_FLOAT(degrees)
__KG_FLOAT(erf) __KG_FLOAT(erfc) __KG_FLOAT(exp) __KG_FLOAT(exp10) __KG_FLOAT(exp2) __KG_FLOAT(expm1)
__KG_FLOAT(fabs) __KG_FLOAT(fdim) __KG_FLOAT(floor) __KG_FLOAT(fma) __KG_FLOAT(fmax) __KG_FLOAT(fmin)
__KG_FLOAT(fmod) __KG_FLOAT(hypot) __KG_FLOAT(lgamma) __KG_FLOAT(log) __KG_FLOAT(log10) __KG_FLOAT(log1p)
__KG_FLOAT(log2) __KG_FLOAT(logb) __KG_FLOAT(mad) __KG_FLOAT(maxmag) __KG_FLOAT(minmag) __KG_FLOAT(mix)
__KG_FLOAT(nextafter) __KG_FLOAT(pow) __KG_FLOAT(powr) __KG_FLOAT(radians) __KG_FLOAT(remainder) __KG_FLOAT(rint)
__KG_FLOAT(round) __KG_FLOAT(rsqrt) __KG_FLOAT(sign) __KG_FLOAT(sin) __KG_FLOAT(sinh) __KG_FLOAT(sinpi)
__KG_FLOAT(smoothstep) __KG_FLOAT(sqrt) __KG_FLOAT(step) __KG_FLOAT(tan) __KG_FLOAT(tanh) __KG_FLOAT(tanpi)
__KG_FLOAT(tgamma) __KG_FLOAT(trunc)

__KG_INTEGER(abs) __KG_INTEGER(abs_diff) __KG_INTEGER(add_sat) __KG_INTEGER(clz) __KG_INTEGER(ctz)
__KG_INTEGER(hadd) __KG_INTEGER(mad24) __KG_INTEGER(mad_hi) __KG_INTEGER(mad_sat) __KG_INTEGER(mul24)
__KG_INTEGER(mul_hi) __KG_INTEGER(popcount) __KG_INTEGER(rhadd) __KG_INTEGER(rotate) __KG_INTEGER(sub_sat)

__KG_EITHER(clamp) __KG_EITHER(max) __KG_EITHER(min)
template <__of_floats T> auto abs(const T& x) { return sycl::fabs(x); }

#define __KG_INEXACT(name, prefix) __KG_FUNCTION_AS(name, prefix##_##name, __of_floats)
#define __KG_ALL_INEXACT(prefix) \
  __KG_INEXACT(cos, prefix) __KG_INEXACT(divide, prefix) __KG_INEXACT(exp, prefix) __KG_INEXACT(exp10, prefix) \
  __KG_INEXACT(exp2, prefix) __KG_INEXACT(log, prefix) __KG_INEXACT(log10, prefix) __KG_INEXACT(log2, prefix) \
  __KG_INEXACT(powr, prefix) __KG_INEXACT(recip, prefix) __KG_INEXACT(rsqrt, prefix) __KG_INEXACT(sin, prefix) \
  __KG_INEXACT(sqrt, prefix) __KG_INEXACT(tan, prefix)
namespace native { __KG_ALL_INEXACT(native) }
namespace half_precision { __KG_ALL_INEXACT(half) }

#define __KG_WITH_EXPONENT(name) \
  __KG_DECLARE(name) \
  template <__of_floats T, __of_integers N> auto name(const T& x, const N& n) { \
    return __each<__widest_t<T>>([&](int i) { return __raw::name(__element(x, i), int(__element(n, i))); }); \
  }
__KG_WITH_EXPONENT(ldexp) __KG_WITH_EXPONENT(pown) __KG_WITH_EXPONENT(rootn)

template <class T> auto* __address(T& x, int i) {
  if constexpr (__vector<T>) return &x[i];
  else return &x;
}
#define __KG_WITH_SECOND_RESULT(name) \
  __KG_DECLARE(name) \
  template <__of_floats T, class Pointer> auto name(const T& x, Pointer second) { \
    return __each<__widest_t<T>>([&](int i) { return __raw::name(__element(x, i), __address(*second, i)); }); \
  }
__KG_WITH_SECOND_RESULT(fract) __KG_WITH_SECOND_RESULT(frexp) __KG_WITH_SECOND_RESULT(lgamma_r)
__KG_WITH_SECOND_RESULT(modf) __KG_WITH_SECOND_RESULT(sincos)

template <class T, class Each> auto __test(Each each) {
  if constexpr (__vector<T>) return __generate<typename T::__mask>([&](int i) { return T::__truth * bool(each(i)); });
  else return bool(each(0));
}
#define __KG_RELATIONAL(name) \
  namespace __raw { template <class... All> int name(All...) __KG_BUILTIN(name); } \
  template <__of_floats T, class... Rest> auto name(const T& x, const Rest&... rest) { \
    return __test<T>([&](int i) { return __raw::name(__element(x, i), __element_t<T>(__element(rest, i))...); }); \
  }
__KG_RELATIONAL(isequal) __KG_RELATIONAL(isfinite) __KG_RELATIONAL(isgreater) __KG_RELATIONAL(isgreaterequal)
__KG_RELATIONAL(isinf) __KG_RELATIONAL(isless) __KG_RELATIONAL(islessequal) __KG_RELATIONAL(islessgreater)
__KG_RELATIONAL(isnan) __KG_RELATIONAL(isnormal) __KG_RELATIONAL(isnotequal) __KG_RELATIONAL(isordered)
__KG_RELATIONAL(isunordered) __KG_RELATIONAL(signbit)

// A `vec` holds truth in the top bit of an element.
template <class T> bool __holds(const T& mask, int i) {
  if constexpr (requires { requires T::__truth < 0; }) return __signed_like<__element_t<T>>(mask[i]) < 0;
  else return __element(mask, i);
}
template <class T, class Mask> auto select(const T& otherwise, const T& then, const Mask& mask) {
  return __each<__widest_t<T>>([&](int i) { return __holds(mask, i) ? __element(then, i) : __element(otherwise, i); });
}
template <__vector T> bool any(const T& mask) {
  bool found = false;
  for (int i = 0; i < T::__count; i++) found |= __holds(mask, i);
  return found;
}
template <__vector T> bool all(const T& mask) {
  bool found = true;
  for (int i = 0; i < T::__count; i++) found &= __holds(mask, i);
  return found;
}

// The geometric functions stay single operations, on the compiler's own vectors.
template <class T> auto __packed(const T& x) {
  if constexpr (__count_of<T> == 1) {
    return __element(x, 0);
  } else {
    typedef __element_t<T> Packed __attribute__((ext_vector_type(__count_of<T>)));
    return [&]<int... i>(std::integer_sequence<int, i...>) { return Packed{x[i]...}; }(std::make_integer_sequence<int, T::__count>());
  }
}
#define __KG_GEOMETRIC_SCALAR(name) \
  template <__of_floats T, __of_floats... Rest> auto name(const T& x, const Rest&... rest) { \
    return __kerngrad::opencl::name<__element_t<T>>(__packed(x), __packed(__widest_t<T>(rest))...); \
  }
#define __KG_GEOMETRIC_VECTOR(name) \
  template <__of_floats T, __of_floats... Rest> auto name(const T& x, const Rest&... rest) { \
    auto packed = __kerngrad::opencl::name(__packed(x), __packed(__widest_t<T>(rest))...); \
    if constexpr (__count_of<T> == 1) return __widest_t<T>(packed); \
    else return __generate<__widest_t<T>>([&](int i) { return __element_t<T>(packed[i]); }); \
  }
__KG_GEOMETRIC_SCALAR(dot) __KG_GEOMETRIC_SCALAR(length) __KG_GEOMETRIC_SCALAR(distance)
__KG_GEOMETRIC_SCALAR(fast_length) __KG_GEOMETRIC_SCALAR(fast_distance)
__KG_GEOMETRIC_VECTOR(cross) __KG_GEOMETRIC_VECTOR(normalize) __KG_GEOMETRIC_VECTOR(fast_normalize)

}  // namespace sycl
__KG_END
