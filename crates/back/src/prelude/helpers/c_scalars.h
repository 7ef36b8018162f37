// Scalar helpers of the C target: what its library lacks, atomics, and its dealings with the host.

//@ loose type
typedef $T @loose __attribute__((aligned(1), may_alias));

//@ to_bits type
static $U @to_bits($T x) {
  return (union { $T number; $U bits; }){x}.bits;
}

//@ from_bits type
static $T @from_bits($U bits) {
  return (union { $U bits; $T number; }){bits}.number;
}

//@ rsqrt type
static $T @rsqrt($T x) {
  return 1 / __builtin_sqrt$M(x);
}

//@ sinpi type
static $T @sinpi($T x) {
  double nearest = __builtin_rint(x), sine = __builtin_sin(3.14159265358979323846 * (x - nearest));
  if (x == nearest) return __builtin_isinf(x) ? x - x : __builtin_copysign(0, x);
  return __builtin_fmod(nearest, 2) == 0 ? sine : -sine;
}

//@ cospi type
static $T @cospi($T x) {
  double nearest = __builtin_rint(x), distance = __builtin_fabs(x - nearest), pi = 3.14159265358979323846;
  double cosine = distance < 0.25 ? __builtin_cos(pi * distance) : __builtin_sin(pi * (0.5 - distance));
  return __builtin_fmod(nearest, 2) == 0 ? cosine : 0 - cosine;
}

//@ tanpi type
static $T @tanpi($T x) {
  return @sinpi(x) / @cospi(x);
}

//@ mul_hi type
static $T @mul_hi($T a, $T b) {
  return ($T)((unsigned __int128)a * (unsigned __int128)b >> $BITS);
}

//@ clz type
static $T @clz($T x) {
  return x == 0 ? $BITS : __builtin_clzll(x) - (64 - $BITS);
}

//@ popcount type
static $T @popcount($T x) {
  return __builtin_popcountll(x);
}

//@ rounded variant type
// A `long double` holds every integer and `double` exactly.
static $T @rounded(long double x) {
  const char mode = "$VARIANT"[2];
  bool is_up = mode == 'p' || (mode == 'z' && x < 0);
  $T nearest = x;
  if (is_up ? nearest < x : nearest > x) return __builtin_nextafter$M(nearest, is_up ? $HIGHEST : $LOWEST);
  return nearest;
}

//@ from_half
static float @from_half(unsigned short half) {
  union { unsigned bits; float number; } wide = {(half & 0x7fffu) << 13};
  if (wide.bits >= 0x7c00u << 13) wide.bits |= 0x7f800000;
  else if (wide.bits >= 0x400u << 13) wide.bits += 112u << 23;
  else wide.number = (half & 0x3ff) * 0x1p-24f;
  wide.bits |= (half & 0x8000u) << 16;
  return wide.number;
}

//@ to_half variant
// Counts the steps of `half` at the exponent of `x`. A carry raises the exponent.
static unsigned short @to_half(double x) {
  const char mode = "$VARIANT"[2];
  unsigned sign = __builtin_signbit(x) ? 0x8000 : 0;
  bool is_away = mode == (sign ? 'n' : 'p');
  union { double number; unsigned long long bits; } size = {__builtin_fabs(x)}, scale;
  if (!__builtin_isfinite(x)) return x != x ? 0x7e00 : sign | 0x7c00;
  if (size.number >= 65536) return sign | (mode == 'e' || is_away ? 0x7c00 : 0x7bff);
  int exponent = size.number < 0x1p-14 ? -14 : (int)(size.bits >> 52) - 1023;
  scale.bits = (unsigned long long)(1033 - exponent) << 52;
  double steps = size.number * scale.number;
  steps = mode == 'e' ? __builtin_rint(steps) : is_away ? __builtin_ceil(steps) : __builtin_floor(steps);
  return sign | (((exponent + 14) << 10) + (int)steps);
}

//@ exchange type
static $T @exchange(char* at, $T x, bool is_alone) {
  if (!is_alone) return @from_bits(__atomic_exchange_n(($U*)at, @to_bits(x), __ATOMIC_RELAXED));
  $T old = *(@loose*)at;
  *(@loose*)at = x;
  return old;
}

//@ compare_exchange type
static $T @compare_exchange(char* at, $T expected, $T x, bool is_alone) {
  if (!is_alone) {
    __atomic_compare_exchange_n(($T*)at, &expected, x, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return expected;
  }
  $T old = *(@loose*)at;
  if (old == expected) *(@loose*)at = x;
  return old;
}

//@ fetch_add type
static $T @fetch_add(char* at, $T x, bool is_alone) {
  return is_alone ? (*(@loose*)at += x) - x : __atomic_fetch_add(($T*)at, x, __ATOMIC_RELAXED);
}

//@ update variant type
static $T @update(char* at, $T x, bool is_alone) {
  if (is_alone) {
    $T old = *(@loose*)at;
    *(@loose*)at = @combine(old, x);
    return old;
  }
  $U old = __atomic_load_n(($U*)at, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(($U*)at, &old, @to_bits(@combine(@from_bits(old), x)), true,
                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
  return @from_bits(old);
}

//@ add_to variant type
static void @add_to(char* at, $T x, bool is_alone) {
  if (is_alone || x != 0) @update(at, x, is_alone);
}

//@ report
// Only the first fault of a launch is kept.
static void @report(kg_fault* fault, const char* report, long long offset, long long bytes, long long unit) {
  const char* none = 0;
  if (!__atomic_compare_exchange_n(&fault->report, &none, report, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) return;
  fault->offset = offset, fault->bytes = bytes, fault->unit = unit;
}

//@ print
#include <stdio.h>
#define @print(...) (printf(__VA_ARGS__), fflush(stdout))

//@ start
#ifndef KG_DEVICE
#include <stdlib.h>

// Returns 0 when the launch is done, 1 if its sizes are wrong and 2 if memory ran out.
static int @start(const kg_kernel* kernel, unsigned dimensions, const size_t* global, const size_t* local,
                  const kg_argument* arguments) {
  kg_launch call = {{1, 1, 1}, {1, 1, 1}, dimensions, arguments, 0};
  if (dimensions < 1 || dimensions > 3) return 1;
  for (unsigned axis = 0; axis < dimensions; axis++) {
    if (local[axis] == 0 || local[axis] > $GROUP || global[axis] % local[axis] != 0) return 1;
    call.groups[axis] = global[axis] / local[axis], call.local[axis] = local[axis];
  }
  for (int axis = 0; axis < 3; axis++)
    if (kernel->group_size[axis] != 0 && kernel->group_size[axis] != call.local[axis]) return 1;
  if (kg_span_of(call.local, false) > $GROUP) return 1;
  size_t frames = kernel->has_one_frame ? 1 : kg_gangs_of(call.local, kernel->by_rows);
  size_t bytes = kernel->local_bytes + kernel->frame_bytes * frames;
  for (size_t index = 0; index < kernel->count; index++) bytes += arguments[index].bytes + KG_ALIGN;
  size_t groups = call.groups[0] * call.groups[1] * call.groups[2], batch = groups / 1024 + 1;
  int status = 0;
#pragma omp parallel reduction(| : status)
  {
    char* memory = malloc(bytes + KG_ALIGN);
#pragma omp for schedule(dynamic)
    for (size_t first = 0; first < groups; first += batch) {
      size_t end = first + batch < groups ? first + batch : groups;
      if (memory) kernel->run(&call, memory + -(size_t)memory % KG_ALIGN, first, end);
      else status = 2;
    }
    free(memory);
  }
  return status;
}
#endif
