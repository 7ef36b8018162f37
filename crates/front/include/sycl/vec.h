// `half`, `vec` and `marray`.
#pragma once

__KG_BEGIN
namespace sycl {

using half = __kerngrad::half;
using uchar = unsigned char;
using ::uint, ::ulong, ::ushort;

enum class rounding_mode { automatic, rte, rtz, rtp, rtn };
template <class T, int count> struct vec;
template <class T, size_t count> struct marray;

template <class T> concept __scalar = __is_arithmetic(T);
template <class T> concept __vector = requires { T::__count; };
template <class T> constexpr int __count_of = 1;
template <__vector T> constexpr int __count_of<T> = T::__count;

// Element `i` of a vector, or a scalar itself.
template <class T> constexpr auto __element(const T& x, int i) {
  if constexpr (__vector<T>) return x[i];
  else return x;
}

template <class Result, class Each, int... i> constexpr Result __generate(Each each, std::integer_sequence<int, i...>) {
  Result all;
  ((all[i] = each(i)), ...);
  return all;
}
template <class Result, class Each> constexpr Result __generate(Each each) {
  return __generate<Result>(each, std::make_integer_sequence<int, Result::__count>());
}

// What `vec` and `marray` share. A comparison gives a `Mask` that holds `truth` or zero.
template <class Self, class T, int count, class Mask, int truth> struct __elements {
  using value_type = T;
  using element_type = T;
  using __mask = Mask;
  static constexpr int __count = count, __truth = truth;
  T __data[count] = {};

  static constexpr size_t size() { return count; }
  static constexpr size_t byte_size() { return sizeof(Self); }
  constexpr T& operator[](int i) { return __data[i]; }
  constexpr const T& operator[](int i) const { return __data[i]; }
  template <class Move> Self __map(Move move) const {
    return __generate<Self>([&](int i) { return __kerngrad::by_words(__data[i], move); });
  }

  constexpr void __fill(T x) { static_cast<Self&>(*this) = __generate<Self>([&](int) { return x; }); }
  template <class Part> constexpr void __place(int start, const Part& part) {
    if constexpr (__vector<Part>) for (int i = 0; i < Part::__count; i++) __data[start + i] = part[i];
    else __data[start] = part;
  }
  template <class... Parts> constexpr void __join(const Parts&... parts) {
    int end = 0;
    ((__place(end, parts), end += __count_of<Parts>), ...);
  }

#define __KG_ELEMENTWISE(Result, op, sign) \
  friend constexpr Result operator op(const Self& a, const Self& b) { \
    return __generate<Result>([&](int i) { return sign(a[i] op b[i]); }); \
  } \
  template <__scalar S> friend constexpr Result operator op(const Self& a, S b) { return a op Self(T(b)); } \
  template <__scalar S> friend constexpr Result operator op(S a, const Self& b) { return Self(T(a)) op b; }
#define __KG_ARITHMETIC(op) \
  __KG_ELEMENTWISE(Self, op, ) \
  template <class Other> friend constexpr Self& operator op##=(Self& a, const Other& b) { return a = a op b; }
#define __KG_COMPARISON(op) __KG_ELEMENTWISE(Mask, op, truth *)
  __KG_ARITHMETIC(+) __KG_ARITHMETIC(-) __KG_ARITHMETIC(*) __KG_ARITHMETIC(/) __KG_ARITHMETIC(%)
  __KG_ARITHMETIC(&) __KG_ARITHMETIC(|) __KG_ARITHMETIC(^) __KG_ARITHMETIC(<<) __KG_ARITHMETIC(>>)
  __KG_COMPARISON(==) __KG_COMPARISON(!=) __KG_COMPARISON(<) __KG_COMPARISON(<=) __KG_COMPARISON(>)
  __KG_COMPARISON(>=) __KG_COMPARISON(&&) __KG_COMPARISON(||)
  friend constexpr Self& operator++(Self& a) { return a += 1; }
  friend constexpr Self& operator--(Self& a) { return a -= 1; }
  friend constexpr Self operator++(Self& a, int) { return std::exchange(a, a + 1); }
  friend constexpr Self operator--(Self& a, int) { return std::exchange(a, a - 1); }
  friend constexpr Self operator+(const Self& a) { return a; }
  friend constexpr Self operator-(const Self& a) { return __generate<Self>([&](int i) { return -a[i]; }); }
  friend constexpr Self operator~(const Self& a) { return __generate<Self>([&](int i) { return ~a[i]; }); }
  friend constexpr Mask operator!(const Self& a) { return a == T(0); }
};

template <class T> using __signed_like = std::conditional_t<sizeof(T) == 1, int8_t,
    std::conditional_t<sizeof(T) == 2, int16_t, std::conditional_t<sizeof(T) == 4, int32_t, int64_t>>>;

#define __KG_NAMED(name, i) \
  T& name() requires(i < count) { return (*this)[i]; } \
  const T& name() const requires(i < count) { return (*this)[i]; }
#define __KG_HALF(name, start, step) \
  auto name() { return __half<start, step>(*this, std::make_integer_sequence<int, (count + 1) / 2>()); } \
  auto name() const { return __half<start, step>(*this, std::make_integer_sequence<int, (count + 1) / 2>()); }
#define __KG_SWIZZLE(name, ...) \
  auto name() { return swizzle<__VA_ARGS__>(); } \
  auto name() const { return swizzle<__VA_ARGS__>(); }

// The members that give some of the `count` elements of type `T`, through `[]` and `swizzle`.
#define __KG_PARTS \
  template <int... some> vec<T, sizeof...(some)> swizzle() const { return {(*this)[some]...}; } \
  template <int start, int step, class Self, int... i> static auto __half(Self& self, std::integer_sequence<int, i...>) { \
    return self.template swizzle<(start + step * i) % count...>(); \
  } \
  __KG_NAMED(x, 0) __KG_NAMED(y, 1) __KG_NAMED(z, 2) __KG_NAMED(w, 3) \
  __KG_NAMED(r, 0) __KG_NAMED(g, 1) __KG_NAMED(b, 2) __KG_NAMED(a, 3) \
  __KG_NAMED(s0, 0) __KG_NAMED(s1, 1) __KG_NAMED(s2, 2) __KG_NAMED(s3, 3) \
  __KG_NAMED(s4, 4) __KG_NAMED(s5, 5) __KG_NAMED(s6, 6) __KG_NAMED(s7, 7) \
  __KG_NAMED(s8, 8) __KG_NAMED(s9, 9) __KG_NAMED(sA, 10) __KG_NAMED(sB, 11) \
  __KG_NAMED(sC, 12) __KG_NAMED(sD, 13) __KG_NAMED(sE, 14) __KG_NAMED(sF, 15) \
  __KG_HALF(lo, 0, 1) __KG_HALF(hi, (count + 1) / 2, 1) __KG_HALF(even, 0, 2) __KG_HALF(odd, 1, 2) \
  __KG_SWIZZLE(xy, 0, 1) __KG_SWIZZLE(yx, 1, 0) __KG_SWIZZLE(xz, 0, 2) __KG_SWIZZLE(yz, 1, 2) __KG_SWIZZLE(zw, 2, 3) \
  __KG_SWIZZLE(xyz, 0, 1, 2) __KG_SWIZZLE(yzx, 1, 2, 0) __KG_SWIZZLE(zxy, 2, 0, 1) __KG_SWIZZLE(zyx, 2, 1, 0) \
  __KG_SWIZZLE(yzw, 1, 2, 3) __KG_SWIZZLE(wzyx, 3, 2, 1, 0) __KG_SWIZZLE(rgb, 0, 1, 2)

// A copy of some elements of `Whole`. Whatever is written to it, or to a part of it, goes to `Whole`.
template <class Whole, int... picks> struct __swizzle : vec<typename Whole::value_type, sizeof...(picks)> {
  using T = typename Whole::value_type;
  static constexpr int count = sizeof...(picks);
  using __copy = vec<T, count>;
  Whole& __whole;

  __swizzle(Whole& whole) : __copy(whole[picks]...), __whole(whole) {}
  void operator=(const __copy& parts) {
    int i = 0;
    ((__whole[picks] = parts[i++]), ...);
  }
  void operator=(const __swizzle& parts) { *this = __copy(parts); }
  void operator=(T x) { *this = __copy(x); }
#define __KG_WRITE_BACK(op) \
  template <class Other> void operator op##=(const Other& b) && { *this = __copy(*this) op b; }
  __KG_WRITE_BACK(+) __KG_WRITE_BACK(-) __KG_WRITE_BACK(*) __KG_WRITE_BACK(/)
  template <class Pointer> void load(size_t offset, Pointer from) {
    __copy::load(offset, from);
    *this = __copy(*this);
  }

  static constexpr int __pick(int i) {
    int at = 0, pick = 0;
    ((pick = at++ == i ? picks : pick), ...);
    return pick;
  }
  T& operator[](int i) { return __whole[__pick(i)]; }
  const T& operator[](int i) const { return __copy::operator[](i); }
  template <int... some> __swizzle<Whole, __pick(some)...> swizzle() { return __whole; }
  __KG_PARTS
};

template <class T, int count>
struct alignas(sizeof(T) * (count == 3 ? 4 : count)) vec : __elements<vec<T, count>, T, count, vec<__signed_like<T>, count>, -1> {
  template <class Other> using __of = vec<Other, count>;
  using __plain = vec;

  constexpr vec() = default;
  constexpr explicit(count > 1) vec(T x) { this->__fill(x); }
  template <class... Parts> requires(sizeof...(Parts) > 1 && (__count_of<Parts> + ...) == count)
  constexpr vec(const Parts&... parts) { this->__join(parts...); }
  constexpr vec& operator=(T x) { return this->__fill(x), *this; }
  constexpr operator T() const requires(count == 1) { return (*this)[0]; }

  template <int... picks> __swizzle<vec, picks...> swizzle() { return *this; }
  __KG_PARTS

  template <class To, rounding_mode mode = rounding_mode::automatic> vec<To, count> convert() const {
    static_assert(__is_integral(To) || mode == rounding_mode::automatic || mode == rounding_mode::rte,
                  "a conversion to floats can round only to nearest");
    return __generate<vec<To, count>>([&](int i) {
      if constexpr (__is_integral(T) || !__is_integral(To)) return To((*this)[i]);
      else if constexpr (mode == rounding_mode::rte) return To(::rint((*this)[i]));
      else if constexpr (mode == rounding_mode::rtp) return To(::ceil((*this)[i]));
      else if constexpr (mode == rounding_mode::rtn) return To(::floor((*this)[i]));
      else return To((*this)[i]);
    });
  }
  template <class To> To as() const { return __builtin_bit_cast(To, *this); }
  template <class Pointer> void load(size_t offset, Pointer from) {
    *this = __generate<vec>([&](int i) { return from[long(offset) * count + i]; });
  }
  template <class Pointer> void store(size_t offset, Pointer to) const {
    __generate<vec>([&](int i) { return to[long(offset) * count + i] = (*this)[i]; });
  }
};
template <class T, class... Rest> vec(T, Rest...) -> vec<T, 1 + sizeof...(Rest)>;

template <class T, size_t count> struct marray : __elements<marray<T, count>, T, count, marray<bool, count>, 1> {
  template <class Other> using __of = marray<Other, count>;
  using __plain = marray;

  constexpr marray() = default;
  constexpr explicit marray(T x) { this->__fill(x); }
  template <class... Parts> requires(sizeof...(Parts) > 1 && (__count_of<Parts> + ...) == count)
  constexpr marray(const Parts&... parts) { this->__join(parts...); }
  constexpr marray& operator=(T x) { return this->__fill(x), *this; }
  T* begin() { return this->__data; }
  T* end() { return this->__data + count; }
  const T* begin() const { return this->__data; }
  const T* end() const { return this->__data + count; }
};

struct elem {
  static constexpr int x = 0, y = 1, z = 2, w = 3, r = 0, g = 1, b = 2, a = 3;
  static constexpr int s0 = 0, s1 = 1, s2 = 2, s3 = 3, s4 = 4, s5 = 5, s6 = 6, s7 = 7;
  static constexpr int s8 = 8, s9 = 9, sA = 10, sB = 11, sC = 12, sD = 13, sE = 14, sF = 15;
};

#define __KG_ALIAS(name, T, count) \
  using name##count = vec<T, count>; \
  using m##name##count = marray<T, count>;
#define __KG_ALIASES(name, T) \
  __KG_ALIAS(name, T, 2) __KG_ALIAS(name, T, 3) __KG_ALIAS(name, T, 4) __KG_ALIAS(name, T, 8) __KG_ALIAS(name, T, 16)
__KG_ALIASES(char, int8_t) __KG_ALIASES(uchar, uint8_t) __KG_ALIASES(short, int16_t) __KG_ALIASES(ushort, uint16_t)
__KG_ALIASES(int, int32_t) __KG_ALIASES(uint, uint32_t) __KG_ALIASES(long, int64_t) __KG_ALIASES(ulong, uint64_t)
__KG_ALIASES(half, half) __KG_ALIASES(float, float) __KG_ALIASES(double, double)

using std::bit_cast;

}  // namespace sycl
__KG_END
