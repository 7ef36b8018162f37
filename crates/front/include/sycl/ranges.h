// `range`, `id` and `nd_range`. The last dimension varies fastest.
#pragma once

__KG_BEGIN
namespace sycl {

// A float must not become an index, or `0.5f * id` would be ambiguous.
template <class T> concept __index = __is_convertible(T, size_t) && !__is_floating_point(T);

template <class Self, int count> struct __indices {
  static constexpr int dimensions = count;
  size_t __values[count] = {};

  size_t get(int dimension) const { return __values[dimension]; }
  size_t operator[](int dimension) const { return __values[dimension]; }
  size_t& operator[](int dimension) { return __values[dimension]; }

  template <class Each> static Self __of(Each each) {
    Self all;
    all[0] = each(0);
    if constexpr (count > 1) all[1] = each(1);
    if constexpr (count > 2) all[2] = each(2);
    return all;
  }

#define __KG_INDEX_OPERATOR(op) \
  friend Self operator op(const Self& a, const Self& b) { return __of([&](int d) { return a[d] op b[d]; }); } \
  template <__kerngrad::integer T> friend Self operator op(const Self& a, T b) { \
    return __of([&](int d) { return a[d] op b; }); \
  } \
  template <__kerngrad::integer T> friend Self operator op(T a, const Self& b) { \
    return __of([&](int d) { return a op b[d]; }); \
  } \
  template <class T> Self& operator op##=(const T& b) { return static_cast<Self&>(*this) = static_cast<Self&>(*this) op b; }
  __KG_INDEX_OPERATOR(+) __KG_INDEX_OPERATOR(-) __KG_INDEX_OPERATOR(*) __KG_INDEX_OPERATOR(/) __KG_INDEX_OPERATOR(%)

  friend bool operator==(const Self& a, const Self& b) requires(count > 1) {
    return a[0] == b[0] && a[1] == b[1] && a[count - 1] == b[count - 1];
  }
};

template <int count = 1> struct range : __indices<range<count>, count> {
  range() = default;
  template <class... T> requires(sizeof...(T) == count && (__index<T> && ...))
  range(T... sizes) : __indices<range, count>{{size_t(sizes)...}} {}
  size_t size() const {
    long product = (*this)[0];
    if constexpr (count > 1) product *= long((*this)[1]);
    if constexpr (count > 2) product *= long((*this)[2]);
    return product;
  }
};

template <int count = 1> struct id : __indices<id<count>, count> {
  id() = default;
  template <class... T> requires(sizeof...(T) == count && (__index<T> && ...))
  id(T... indices) : __indices<id, count>{{size_t(indices)...}} {}
  id(const range<count>& sizes) : id(this->__of([&](int d) { return sizes[d]; })) {}
  operator size_t() const requires(count == 1) { return (*this)[0]; }
  id& operator++() { return *this += 1; }
  id& operator--() { return *this -= 1; }
  id operator++(int) { return ++*this - 1; }
  id operator--(int) { return --*this + 1; }

  // A template, so that no number is taken for a range.
#define __KG_BOUND_CHECK(op) \
  template <std::same_as<range<1>> Sizes> bool operator op(const Sizes& sizes) const requires(count == 1) { \
    return (*this)[0] op sizes[0]; \
  }
  __KG_BOUND_CHECK(<) __KG_BOUND_CHECK(<=) __KG_BOUND_CHECK(>) __KG_BOUND_CHECK(>=)
};

template <__kerngrad::integer... T> range(T...) -> range<sizeof...(T)>;
template <__kerngrad::integer... T> id(T...) -> id<sizeof...(T)>;

// Signed arithmetic tells the analyses that nothing wraps.
template <int count> size_t __linear(const id<count>& at, const range<count>& sizes) {
  long index = at[0];
  if constexpr (count > 1) index = index * long(sizes[1]) + long(at[1]);
  if constexpr (count > 2) index = index * long(sizes[2]) + long(at[2]);
  return index;
}

template <int count = 1> struct nd_range {
  range<count> __global_sizes, __local_sizes;
  nd_range(range<count> global, range<count> local) : __global_sizes(global), __local_sizes(local) {}
  range<count> get_global_range() const { return __global_sizes; }
  range<count> get_local_range() const { return __local_sizes; }
  range<count> get_group_range() const { return __global_sizes / __local_sizes; }
};

}  // namespace sycl
__KG_END
