// <type_traits>, <utility> and <initializer_list>, on clang's own traits.
#pragma once
#include "c.h"

__KG_BEGIN
namespace std {

template <class T, T constant> struct integral_constant {
  using value_type = T;
  using type = integral_constant;
  static constexpr T value = constant;
  constexpr operator T() const { return constant; }
  constexpr T operator()() const { return constant; }
};
template <bool constant> using bool_constant = integral_constant<bool, constant>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

#define __KG_PREDICATE(name) \
  template <class T> struct name : bool_constant<__##name(T)> {}; \
  template <class T> constexpr bool name##_v = __##name(T);
__KG_PREDICATE(is_arithmetic) __KG_PREDICATE(is_array) __KG_PREDICATE(is_class)
__KG_PREDICATE(is_const) __KG_PREDICATE(is_empty) __KG_PREDICATE(is_enum)
__KG_PREDICATE(is_floating_point) __KG_PREDICATE(is_integral) __KG_PREDICATE(is_lvalue_reference)
__KG_PREDICATE(is_pod) __KG_PREDICATE(is_pointer) __KG_PREDICATE(is_reference)
__KG_PREDICATE(is_rvalue_reference) __KG_PREDICATE(is_scalar) __KG_PREDICATE(is_signed)
__KG_PREDICATE(is_standard_layout) __KG_PREDICATE(is_trivial) __KG_PREDICATE(is_trivially_copyable)
__KG_PREDICATE(is_unsigned) __KG_PREDICATE(is_void)

#define __KG_RELATION(name) \
  template <class A, class B> struct name : bool_constant<__##name(A, B)> {}; \
  template <class A, class B> constexpr bool name##_v = __##name(A, B);
__KG_RELATION(is_base_of) __KG_RELATION(is_convertible) __KG_RELATION(is_same)

#define __KG_TRANSFORM(name) \
  template <class T> struct name { using type = __##name(T); }; \
  template <class T> using name##_t = typename name<T>::type;
__KG_TRANSFORM(add_pointer) __KG_TRANSFORM(decay) __KG_TRANSFORM(make_signed)
__KG_TRANSFORM(make_unsigned) __KG_TRANSFORM(remove_all_extents) __KG_TRANSFORM(remove_const)
__KG_TRANSFORM(remove_cv) __KG_TRANSFORM(remove_cvref) __KG_TRANSFORM(remove_extent)
__KG_TRANSFORM(remove_pointer) __KG_TRANSFORM(underlying_type)

template <class T> struct remove_reference { using type = __remove_reference_t(T); };
template <class T> using remove_reference_t = typename remove_reference<T>::type;
template <class T> struct type_identity { using type = T; };
template <class T> using type_identity_t = typename type_identity<T>::type;
template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
template <bool holds, class T = void> using enable_if_t = typename enable_if<holds, T>::type;
template <bool, class A, class B> struct conditional { using type = A; };
template <class A, class B> struct conditional<false, A, B> { using type = B; };
template <bool holds, class A, class B> using conditional_t = typename conditional<holds, A, B>::type;
template <class...> using void_t = void;
template <class T> T&& declval();
template <class A, class B = A> struct common_type : decay<decltype(true ? declval<A>() : declval<B>())> {};
template <class A, class B = A> using common_type_t = typename common_type<A, B>::type;
template <class F, class... Args> using invoke_result_t = decltype(declval<F>()(declval<Args>()...));
template <class T> concept integral = __is_integral(T);
template <class T> concept floating_point = __is_floating_point(T);
template <class A, class B> concept same_as = __is_same(A, B);

template <class T> constexpr remove_reference_t<T>&& move(T&& x) { return static_cast<remove_reference_t<T>&&>(x); }
template <class T> constexpr T&& forward(remove_reference_t<T>& x) { return static_cast<T&&>(x); }
template <class To, class From> constexpr To bit_cast(const From& x) { return __builtin_bit_cast(To, x); }

template <class T> constexpr void swap(T& a, T& b) {
  T first = a;
  a = b;
  b = first;
}

template <class T> constexpr T exchange(T& place, const type_identity_t<T>& next) {
  T old = place;
  return place = next, old;
}

template <class T, size_t count> constexpr T* begin(T (&all)[count]) { return all; }
template <class T, size_t count> constexpr T* end(T (&all)[count]) { return all + count; }
template <class T, size_t count> constexpr size_t size(T (&)[count]) { return count; }

template <class T, T... values> struct integer_sequence {
  static constexpr size_t size() { return sizeof...(values); }
};
template <size_t... values> using index_sequence = integer_sequence<size_t, values...>;
template <class T, T count> using make_integer_sequence = __make_integer_seq<integer_sequence, T, count>;
template <size_t count> using make_index_sequence = make_integer_sequence<size_t, count>;
template <class... T> using index_sequence_for = make_index_sequence<sizeof...(T)>;

template <class A, class B> struct pair {
  using first_type = A;
  using second_type = B;
  A first = A();
  B second = B();
  constexpr pair() = default;
  constexpr pair(const A& a, const B& b) : first(a), second(b) {}
};
template <class A, class B> constexpr pair<A, B> make_pair(A a, B b) { return {a, b}; }

template <class T> class initializer_list {
  const T* __start = nullptr;
  size_t __size = 0;

 public:
  constexpr size_t size() const { return __size; }
  constexpr const T* begin() const { return __start; }
  constexpr const T* end() const { return __start + __size; }
};

}  // namespace std
__KG_END
