// <array> and <tuple>.
#pragma once
#include "type_traits.h"

__KG_BEGIN
namespace std {

template <class T, size_t count> struct array {
  using value_type = T;
  T __elements[count];
  constexpr T& operator[](size_t i) { return __elements[i]; }
  constexpr const T& operator[](size_t i) const { return __elements[i]; }
  constexpr T* data() { return __elements; }
  constexpr const T* data() const { return __elements; }
  constexpr T* begin() { return __elements; }
  constexpr const T* begin() const { return __elements; }
  constexpr T* end() { return __elements + count; }
  constexpr const T* end() const { return __elements + count; }
  constexpr T& front() { return __elements[0]; }
  constexpr const T& front() const { return __elements[0]; }
  constexpr T& back() { return __elements[count - 1]; }
  constexpr const T& back() const { return __elements[count - 1]; }
  constexpr size_t size() const { return count; }
  constexpr void fill(const T& x) {
    for (size_t i = 0; i < count; i++) __elements[i] = x;
  }
};
template <class T, class... Rest> array(T, Rest...) -> array<T, 1 + sizeof...(Rest)>;

template <class... T> struct tuple {
  constexpr void __assign(const tuple&) {}
};
template <class First, class... Rest> struct tuple<First, Rest...> {
  First __first;
  tuple<Rest...> __rest;
  constexpr tuple() : __first(), __rest() {}
  constexpr tuple(const First& first, const Rest&... rest) : __first(first), __rest(rest...) {}
  template <class Other> constexpr void __assign(const Other& other) {
    __first = other.__first;
    __rest.__assign(other.__rest);
  }
  template <class... Other> constexpr tuple& operator=(const tuple<Other...>& other) { return __assign(other), *this; }
  template <class A, class B> constexpr tuple& operator=(const pair<A, B>& other) {
    return *this = tuple<A, B>(other.first, other.second);
  }
};
template <class... T> tuple(T...) -> tuple<T...>;
template <class... T> constexpr tuple<T...> make_tuple(T... parts) { return {parts...}; }
template <class... T> constexpr tuple<T&...> tie(T&... parts) { return {parts...}; }

template <size_t index, class Whole> constexpr auto&& get(Whole&& whole) {
  if constexpr (requires { whole.__elements; }) return whole.__elements[index];
  else if constexpr (requires { whole.second; } && index == 0) return whole.first;
  else if constexpr (requires { whole.second; }) return whole.second;
  else if constexpr (index == 0) return whole.__first;
  else return get<index - 1>(whole.__rest);
}

template <class T> struct tuple_size;
template <class T> requires requires { tuple_size<T>::value; } struct tuple_size<const T> : tuple_size<T> {};
template <class... T> struct tuple_size<tuple<T...>> : integral_constant<size_t, sizeof...(T)> {};
template <class T, size_t count> struct tuple_size<array<T, count>> : integral_constant<size_t, count> {};
template <size_t index, class T> struct tuple_element : remove_reference<decltype(get<index>(declval<T&>()))> {};

}  // namespace std
__KG_END
