// The parts of <algorithm>, <functional> and <numeric> that kernels use.
#pragma once
#include "type_traits.h"

__KG_BEGIN
namespace std {

// These give values, since a choice of references would keep the operands in memory.
template <class T> constexpr T min(const T& a, const T& b) { return b < a ? T(b) : T(a); }
template <class T> constexpr T max(const T& a, const T& b) { return a < b ? T(b) : T(a); }
template <class T> constexpr T clamp(const T& x, const T& low, const T& high) {
  return x < low ? T(low) : high < x ? T(high) : T(x);
}

template <class At, class T, class Combine> constexpr T accumulate(At at, At end, T total, Combine combine) {
  for (; at != end; ++at) total = combine(total, *at);
  return total;
}
template <class At, class T> constexpr T accumulate(At at, At end, T total) {
  return accumulate(at, end, total, [](T sum, auto x) { return sum + x; });
}
template <class T> constexpr T min(initializer_list<T> all) {
  return accumulate(all.begin() + 1, all.end(), *all.begin(), [](T a, T b) { return std::min(a, b); });
}
template <class T> constexpr T max(initializer_list<T> all) {
  return accumulate(all.begin() + 1, all.end(), *all.begin(), [](T a, T b) { return std::max(a, b); });
}
template <class At, class T> constexpr void fill(At at, At end, const T& x) {
  for (; at != end; ++at) *at = x;
}
template <class At, class Count, class T> constexpr At fill_n(At at, Count count, const T& x) {
  for (Count i = 0; i < count; i++) *at++ = x;
  return at;
}
template <class At> constexpr At min_element(At at, At end) {
  int best = 0;
  for (int i = 1; i < end - at; i++) best = at[i] < at[best] ? +i : +best;
  return at + best;
}
template <class At> constexpr At max_element(At at, At end) {
  int best = 0;
  for (int i = 1; i < end - at; i++) best = at[best] < at[i] ? +i : +best;
  return at + best;
}
template <class From, class To> constexpr To copy(From at, From end, To to) {
  for (; at != end; ++at, ++to) *to = *at;
  return to;
}

// Defines the function object `name<T>`, and its form that takes any types.
#define __KG_FUNCTOR(name, Result, expression) \
  template <class T = void> struct name { \
    constexpr Result operator()(const T& a, const T& b) const { return expression; } \
  }; \
  template <> struct name<void> { \
    template <class A, class B> constexpr auto operator()(const A& a, const B& b) const { return expression; } \
  };
__KG_FUNCTOR(plus, T, a + b) __KG_FUNCTOR(minus, T, a - b)
__KG_FUNCTOR(multiplies, T, a * b) __KG_FUNCTOR(divides, T, a / b) __KG_FUNCTOR(modulus, T, a % b)
__KG_FUNCTOR(bit_and, T, a & b) __KG_FUNCTOR(bit_or, T, a | b) __KG_FUNCTOR(bit_xor, T, a ^ b)
__KG_FUNCTOR(logical_and, bool, a && b) __KG_FUNCTOR(logical_or, bool, a || b)
__KG_FUNCTOR(less, bool, a < b) __KG_FUNCTOR(greater, bool, a > b) __KG_FUNCTOR(equal_to, bool, a == b)
__KG_FUNCTOR(less_equal, bool, a <= b) __KG_FUNCTOR(greater_equal, bool, a >= b) __KG_FUNCTOR(not_equal_to, bool, a != b)

}  // namespace std
__KG_END
