// Function objects and group algorithms.
#pragma once

__KG_BEGIN
namespace __kerngrad {
__KG_COMBINING(sub_group_scan_inclusive) __KG_COMBINING(sub_group_scan_exclusive)
__KG_COMBINING(work_group_scan_inclusive) __KG_COMBINING(work_group_scan_exclusive)
__KG_GENERIC(sub_group_broadcast, T, T) __KG_GENERIC(work_group_broadcast, T, T)
}  // namespace __kerngrad

namespace sycl {

using std::bit_and, std::bit_or, std::bit_xor, std::logical_and, std::logical_or, std::multiplies, std::plus;
__KG_FUNCTOR(minimum, T, sycl::min(a, b))
__KG_FUNCTOR(maximum, T, sycl::max(a, b))
namespace ext::oneapi {
using sycl::maximum, sycl::minimum, sycl::multiplies, sycl::plus;
}

template <class Group> concept __group = is_group_v<Group>;
enum class __collective { reduce, inclusive, exclusive };

template <class T> constexpr T __extreme(bool highest) {
  if constexpr (__is_integral(T)) return highest ? std::numeric_limits<T>::max() : std::numeric_limits<T>::min();
  else return highest ? INFINITY : -INFINITY;
}

// The built-ins and the identity that go with a function object.
template <class Combine> struct __operation;
#define __KG_OPERATION(functor, name, operand, neutral) \
  template <class Any> struct __operation<functor<Any>> { \
    template <class T> static constexpr T identity = neutral; \
    template <__collective kind, bool in_sub_group, class T> static T apply(T value) { \
      using namespace __kerngrad; \
      auto x = operand; \
      if constexpr (kind == __collective::reduce && in_sub_group) return sub_group_reduce_##name(x); \
      else if constexpr (kind == __collective::reduce) return work_group_reduce_##name(x); \
      else if constexpr (kind == __collective::inclusive && in_sub_group) return sub_group_scan_inclusive_##name(x); \
      else if constexpr (kind == __collective::inclusive) return work_group_scan_inclusive_##name(x); \
      else if constexpr (in_sub_group) return sub_group_scan_exclusive_##name(x); \
      else return work_group_scan_exclusive_##name(x); \
    } \
  };
__KG_OPERATION(plus, add, +value, 0)
__KG_OPERATION(multiplies, mul, +value, 1)
__KG_OPERATION(minimum, min, value, __extreme<T>(true))
__KG_OPERATION(maximum, max, value, __extreme<T>(false))
__KG_OPERATION(bit_and, and, +value, T(-1))
__KG_OPERATION(bit_or, or, +value, 0)
__KG_OPERATION(bit_xor, xor, +value, 0)
__KG_OPERATION(logical_and, and, int(bool(value)), true)
__KG_OPERATION(logical_or, or, int(bool(value)), false)

template <class Combine, class T> constexpr T known_identity_v = T(__operation<Combine>::template identity<__element_t<T>>);
template <class Combine, class T> struct known_identity {
  static constexpr T value = known_identity_v<Combine, T>;
};

template <__collective kind, class Group, class Combine, class T> auto __combine(const T& x) {
  return __each<__widest_t<T>>([&](int i) {
    return __operation<Combine>::template apply<kind, __is_same(Group, sub_group)>(__element(x, i));
  });
}

template <__group Group, class T, class Combine> auto reduce_over_group(Group, T x, Combine) {
  return __combine<__collective::reduce, Group, Combine>(x);
}
template <__group Group, class T, class Combine> auto inclusive_scan_over_group(Group, T x, Combine) {
  return __combine<__collective::inclusive, Group, Combine>(x);
}
template <__group Group, class T, class Combine> auto exclusive_scan_over_group(Group, T x, Combine) {
  return __combine<__collective::exclusive, Group, Combine>(x);
}
template <__group Group, class V, class T, class Combine> T reduce_over_group(Group group, V x, T start, Combine combine) {
  return combine(start, reduce_over_group(group, T(x), combine));
}
template <__group Group, class V, class T, class Combine> T inclusive_scan_over_group(Group group, V x, Combine combine, T start) {
  return combine(start, inclusive_scan_over_group(group, T(x), combine));
}
template <__group Group, class V, class T, class Combine> T exclusive_scan_over_group(Group group, V x, T start, Combine combine) {
  return combine(start, exclusive_scan_over_group(group, T(x), combine));
}

template <__group Group> bool any_of_group(Group group, bool holds) { return reduce_over_group(group, holds, logical_or<>()); }
template <__group Group> bool all_of_group(Group group, bool holds) { return !any_of_group(group, !holds); }
template <__group Group> bool none_of_group(Group group, bool holds) { return !any_of_group(group, holds); }
#define __KG_WITH_PREDICATE(name) \
  template <__group Group, class T, class Test> bool name(Group group, T x, Test test) { return name(group, test(x)); }
__KG_WITH_PREDICATE(any_of_group) __KG_WITH_PREDICATE(all_of_group) __KG_WITH_PREDICATE(none_of_group)

template <__group Group, class T> T group_broadcast(Group, T x, typename Group::linear_id_type member = 0) {
  return __kerngrad::by_words(x, [member](auto word) {
    if constexpr (__is_same(Group, sub_group)) return __kerngrad::sub_group_broadcast(word, int(member));
    else return __kerngrad::work_group_broadcast(word, int(member));
  });
}
template <__group Group, class T, int count> T group_broadcast(Group group, T x, id<count> member) {
  return group_broadcast(group, x, __linear(member, group.get_local_range()));
}

template <class T> T __read(T x, int member) {
  return __kerngrad::by_words(x, [member](auto word) { return __kerngrad::sub_group_shuffle(word, member); });
}
template <class T> T select_from_group(sub_group, T x, id<1> member) { return __read(x, member[0]); }
template <class T> T shift_group_left(sub_group, T x, uint32_t delta = 1) { return __read(x, __kerngrad::lane() + int(delta)); }
template <class T> T shift_group_right(sub_group, T x, uint32_t delta = 1) { return __read(x, __kerngrad::lane() - int(delta)); }
template <class T> T permute_group_by_xor(sub_group, T x, uint32_t bits) { return __read(x, __kerngrad::lane() ^ bits); }

// The joint algorithms give each member every so many elements of a range.
template <class Pointer> using __pointee = std::remove_cvref_t<decltype(*std::declval<Pointer>())>;

template <class T, class Group, class Pointer, class Combine, class Read>
T __joint_fold(Group group, Pointer first, Pointer last, Combine combine, Read read) {
  T own = known_identity_v<Combine, T>;
  int count = last - first, step = group.get_local_linear_range();
  for (int i = group.get_local_linear_id(); i < count; i += step) own = combine(own, T(read(first[i])));
  return reduce_over_group(group, own, combine);
}
template <__group Group, class Pointer, class Combine> auto joint_reduce(Group group, Pointer first, Pointer last, Combine combine) {
  return __joint_fold<__pointee<Pointer>>(group, first, last, combine, [](auto x) { return x; });
}
template <__group Group, class Pointer, class T, class Combine>
T joint_reduce(Group group, Pointer first, Pointer last, T start, Combine combine) {
  return combine(start, __joint_fold<T>(group, first, last, combine, [](auto x) { return x; }));
}
template <__group Group, class Pointer, class Test> bool joint_any_of(Group group, Pointer first, Pointer last, Test test) {
  return __joint_fold<bool>(group, first, last, logical_or<>(), test);
}
template <__group Group, class Pointer, class Test> bool joint_all_of(Group group, Pointer first, Pointer last, Test test) {
  return __joint_fold<bool>(group, first, last, logical_and<>(), test);
}
template <__group Group, class Pointer, class Test> bool joint_none_of(Group group, Pointer first, Pointer last, Test test) {
  return !joint_any_of(group, first, last, test);
}

template <__collective kind, class Group, class In, class Out, class T, class Combine>
Out __joint_scan(Group group, In first, In last, Out result, T carry, Combine combine) {
  int count = last - first, step = group.get_local_linear_range();
  for (int start = 0; start < count; start += step) {
    int i = start + int(group.get_local_linear_id());
    T x = i < count ? T(first[i]) : T(known_identity_v<Combine, T>);
    T scanned = combine(carry, __combine<kind, Group, Combine>(x));
    if (i < count) result[i] = scanned;
    carry = combine(carry, reduce_over_group(group, x, combine));
  }
  group_barrier(group);
  return result + count;
}
template <__group Group, class In, class Out, class Combine, class T = __pointee<Out>>
Out joint_inclusive_scan(Group group, In first, In last, Out result, Combine combine, T start = known_identity_v<Combine, T>) {
  return __joint_scan<__collective::inclusive>(group, first, last, result, start, combine);
}
template <__group Group, class In, class Out, class T, class Combine>
Out joint_exclusive_scan(Group group, In first, In last, Out result, T start, Combine combine) {
  return __joint_scan<__collective::exclusive>(group, first, last, result, start, combine);
}
template <__group Group, class In, class Out, class Combine>
Out joint_exclusive_scan(Group group, In first, In last, Out result, Combine combine) {
  return joint_exclusive_scan(group, first, last, result, known_identity_v<Combine, __pointee<Out>>, combine);
}

}  // namespace sycl
__KG_END
