// CUDA's atomics. Every scope is widened to the device's.
#pragma once

__KG_BEGIN
namespace __kerngrad {
template <class T> struct exactly { using type = T; };
}

// Templates give way to the overloads that sources often define for themselves.
#define __KG_ATOMIC_AS(name, builtin, Kind) \
  template <__kerngrad::Kind T> T name(T* at, typename __kerngrad::exactly<T>::type x) { \
    return __kerngrad::builtin(at, x); \
  }
#define __KG_ATOMIC(name, builtin, Kind) \
  __KG_ATOMIC_AS(name, builtin, Kind) __KG_ATOMIC_AS(name##_block, builtin, Kind) \
  __KG_ATOMIC_AS(name##_system, builtin, Kind)
__KG_ATOMIC(atomicAdd, atomic_add, number)
__KG_ATOMIC(atomicExch, atomic_xchg, number)
__KG_ATOMIC(atomicSub, atomic_sub, integer)
__KG_ATOMIC(atomicMin, atomic_min, integer)
__KG_ATOMIC(atomicMax, atomic_max, integer)
__KG_ATOMIC(atomicAnd, atomic_and, integer)
__KG_ATOMIC(atomicOr, atomic_or, integer)
__KG_ATOMIC(atomicXor, atomic_xor, integer)

#define __KG_COMPARE_AND_SWAP(name) \
  template <__kerngrad::integer T> \
  T name(T* at, typename __kerngrad::exactly<T>::type expected, typename __kerngrad::exactly<T>::type desired) { \
    return __kerngrad::atomic_cmpxchg(at, expected, desired); \
  }
__KG_COMPARE_AND_SWAP(atomicCAS)
__KG_COMPARE_AND_SWAP(atomicCAS_block)
__KG_COMPARE_AND_SWAP(atomicCAS_system)

template <class = void> float2 atomicAdd(float2* at, float2 v) { return {atomicAdd(&at->x, v.x), atomicAdd(&at->y, v.y)}; }
template <class = void> float4 atomicAdd(float4* at, float4 v) {
  return {atomicAdd(&at->x, v.x), atomicAdd(&at->y, v.y), atomicAdd(&at->z, v.z), atomicAdd(&at->w, v.w)};
}

namespace __kerngrad {
template <class Next> unsigned update(unsigned* at, Next next) {
  unsigned seen = atomicAdd(at, 0u), expected;
  do {
    expected = seen;
    seen = atomicCAS(at, expected, next(expected));
  } while (seen != expected);
  return seen;
}
}  // namespace __kerngrad

inline unsigned atomicInc(unsigned* at, unsigned most) {
  if (most == UINT_MAX) return atomicAdd(at, 1u);
  return __kerngrad::update(at, [most](unsigned old) { return old >= most ? 0 : old + 1; });
}
inline unsigned atomicDec(unsigned* at, unsigned most) {
  return __kerngrad::update(at, [most](unsigned old) { return old == 0 || old > most ? most : old - 1; });
}

inline void __threadfence_block() { __kerngrad::fence(__kerngrad::all_memory); }
inline void __threadfence() { __kerngrad::fence(__kerngrad::all_memory); }
inline void __threadfence_system() { __kerngrad::fence(__kerngrad::all_memory); }
__KG_END
