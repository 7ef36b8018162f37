// CUDA's vector types, which have no operators.
#pragma once

#define __KG_VECTORS(name, T) \
  struct name##1 { T x; }; \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; }; \
  struct name##3 { T x, y, z; }; \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  constexpr name##1 make_##name##1(T x) { return {x}; } \
  constexpr name##2 make_##name##2(T x, T y) { return {x, y}; } \
  constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

__KG_BEGIN
__KG_VECTORS(char, signed char)
__KG_VECTORS(uchar, unsigned char)
__KG_VECTORS(short, short)
__KG_VECTORS(ushort, unsigned short)
__KG_VECTORS(int, int)
__KG_VECTORS(uint, unsigned)
__KG_VECTORS(long, long)
__KG_VECTORS(ulong, unsigned long)
__KG_VECTORS(longlong, long long)
__KG_VECTORS(ulonglong, unsigned long long)
__KG_VECTORS(float, float)
__KG_VECTORS(double, double)

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};
__KG_END
