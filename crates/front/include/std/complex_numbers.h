// What the libraries' complex numbers share. The arithmetic is the textbook's: no infinite result is
// recovered from a NaN.
#pragma once
#include "math.h"

__KG_BEGIN
namespace __kerngrad::complexes {

template <class T> struct same { using type = T; };

// Plain numbers, since they show in the names of types in generated source.
constexpr int of_std = 0, of_cuda = 1, of_thrust = 2;

// The standard's is aligned as one part, and the others as a pair. Thrust's starts undefined.
template <class T, int whose> struct alignas(whose == of_std ? sizeof(T) : 2 * sizeof(T)) complex {
  static_assert(__is_floating_point(T), "the parts of a complex number must be `float` or `double`");
  using value_type = T;
  T __real_part, __imag_part;
  complex() requires(whose == of_thrust) = default;
  constexpr complex() requires(whose != of_thrust) : complex(0) {}
  constexpr complex(T x, T y = 0) : __real_part(x), __imag_part(y) {}
  template <class U, int other> constexpr complex(const complex<U, other>& z) : complex(z.real(), z.imag()) {}
  constexpr T real() const { return __real_part; }
  constexpr T imag() const { return __imag_part; }
  constexpr void real(T x) { __real_part = x; }
  constexpr void imag(T y) { __imag_part = y; }

  friend constexpr complex operator+(complex z) { return z; }
  friend constexpr complex operator-(complex z) { return {-z.real(), -z.imag()}; }
  friend constexpr complex operator+(complex a, complex b) { return {a.real() + b.real(), a.imag() + b.imag()}; }
  friend constexpr complex operator-(complex a, complex b) { return {a.real() - b.real(), a.imag() - b.imag()}; }
  // A real operand has no imaginary zero to add, which would move a result across a branch cut.
  friend constexpr complex operator+(complex z, T x) { return {z.real() + x, z.imag()}; }
  friend constexpr complex operator+(T x, complex z) { return z + x; }
  friend constexpr complex operator-(complex z, T x) { return {z.real() - x, z.imag()}; }
  friend constexpr complex operator-(T x, complex z) { return {x - z.real(), -z.imag()}; }
  friend constexpr complex operator*(complex z, T x) { return {z.real() * x, z.imag() * x}; }
  friend constexpr complex operator*(T x, complex z) { return z * x; }
  friend constexpr complex operator*(complex a, complex b) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  }
  friend constexpr complex operator/(complex z, T x) { return {z.real() / x, z.imag() / x}; }
  // Scaling keeps the square of the divisor in range.
  friend complex operator/(complex a, complex b) {
    T size = ::fabs(b.real()) + ::fabs(b.imag());
    complex unit = b / size;
    return a / size * conj(unit) / norm(unit);
  }
  friend constexpr bool operator==(complex a, complex b) { return a.real() == b.real() && a.imag() == b.imag(); }
  template <class U> constexpr complex& operator+=(const U& other) { return *this = *this + other; }
  template <class U> constexpr complex& operator-=(const U& other) { return *this = *this - other; }
  template <class U> constexpr complex& operator*=(const U& other) { return *this = *this * other; }
  template <class U> constexpr complex& operator/=(const U& other) { return *this = *this / other; }
};

template <class T, int l> constexpr T real(complex<T, l> z) { return z.real(); }
template <class T, int l> constexpr T imag(complex<T, l> z) { return z.imag(); }
template <class T, int l> constexpr T norm(complex<T, l> z) { return z.real() * z.real() + z.imag() * z.imag(); }
template <class T, int l> T abs(complex<T, l> z) { return ::hypot(z.real(), z.imag()); }
template <class T, int l> T arg(complex<T, l> z) { return ::atan2(z.imag(), z.real()); }
template <class T, int l> constexpr complex<T, l> conj(complex<T, l> z) { return {z.real(), -z.imag()}; }
template <class T, int l> complex<T, l> log(complex<T, l> z) { return {::log(abs(z)), arg(z)}; }
template <class T, int l> complex<T, l> exp(complex<T, l> z) {
  return ::exp(z.real()) * complex<T, l>(::cos(z.imag()), ::sin(z.imag()));
}
template <class T, int l> complex<T, l> sqrt(complex<T, l> z) {
  if (z == T(0)) return {0, ::signbit(z.imag()) ? -T(0) : T(0)};
  T large = ::sqrt(abs(z) / 2 + ::fabs(z.real()) / 2), small = z.imag() / (2 * large);
  if (z.real() >= 0) return {large, small};
  return ::signbit(z.imag()) ? complex<T, l>(-small, -large) : complex<T, l>(small, large);
}

}  // namespace __kerngrad::complexes

// Gives the namespace that it stands in a `complex` and its functions.
#define __KG_COMPLEX(whose) \
  namespace __from = ::__kerngrad::complexes; \
  template <class T> using complex = __from::complex<T, __from::whose>; \
  using __from::abs, __from::arg, __from::conj, __from::exp, __from::imag; \
  using __from::log, __from::norm, __from::real, __from::sqrt; \
  template <class T> complex<T> polar(T size, typename __from::same<T>::type angle = 0) { \
    return {size * ::cos(angle), size * ::sin(angle)}; \
  }
__KG_END
