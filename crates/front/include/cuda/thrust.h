// Of Thrust, only its complex numbers.
#pragma once
#include "../std/complex.h"

// Thrust alone widens a `complex<float>` that meets a `double`.
#define __KG_WIDENING(op) \
  template <class U> requires(__is_same(U, double)) \
  constexpr auto operator op(complex<float, of_thrust> z, U x) { return complex<U, of_thrust>(z) op x; } \
  template <class U> requires(__is_same(U, double)) \
  constexpr auto operator op(U x, complex<float, of_thrust> z) { return x op complex<U, of_thrust>(z); }

__KG_BEGIN
namespace __kerngrad::complexes {
__KG_WIDENING(+)
__KG_WIDENING(-)
__KG_WIDENING(*)
__KG_WIDENING(/)
}  // namespace __kerngrad::complexes

namespace thrust {
__KG_COMPLEX(of_thrust)
}
__KG_END
