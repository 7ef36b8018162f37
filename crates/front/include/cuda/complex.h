// The complex numbers of cuBLAS and cuFFT, which are vectors of two.
#pragma once
#include "../std/complex_numbers.h"

typedef float2 cuFloatComplex, cuComplex, cufftComplex;
typedef double2 cuDoubleComplex, cufftDoubleComplex;
typedef float cufftReal;
typedef double cufftDoubleReal;

// `f` ends the names for `float`.
#define __KG_CU_COMPLEX(Z, T, f) \
  inline Z make_##Z(T x, T y) { return {x, y}; } \
  inline T cuCreal##f(Z z) { return z.x; } \
  inline T cuCimag##f(Z z) { return z.y; } \
  inline T cuCabs##f(Z z) { return hypot(z.x, z.y); } \
  inline Z cuConj##f(Z z) { return {z.x, -z.y}; } \
  inline Z cuCadd##f(Z a, Z b) { return {a.x + b.x, a.y + b.y}; } \
  inline Z cuCsub##f(Z a, Z b) { return {a.x - b.x, a.y - b.y}; } \
  inline Z cuCmul##f(Z a, Z b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; } \
  inline Z cuCfma##f(Z a, Z b, Z c) { return cuCadd##f(cuCmul##f(a, b), c); } \
  inline Z cuCdiv##f(Z a, Z b) { \
    using C = __kerngrad::complexes::complex<T, __kerngrad::complexes::of_cuda>; \
    C quotient = C(a.x, a.y) / C(b.x, b.y); \
    return {quotient.real(), quotient.imag()}; \
  }

__KG_BEGIN
__KG_CU_COMPLEX(cuFloatComplex, float, f)
__KG_CU_COMPLEX(cuDoubleComplex, double, )
inline cuComplex make_cuComplex(float x, float y) { return {x, y}; }
inline cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex z) { return {z.x, z.y}; }
inline cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex z) { return {float(z.x), float(z.y)}; }
__KG_END
