// Written by kerngrad for clang or GCC. Build with, for example, -O2 -march=native -fopenmp -lm.
#include <math.h>
#include <stdbool.h>
#include <stddef.h>

#pragma GCC diagnostic ignored "-Wpsabi"

// The work-items of a gang are the lanes of a vector, which may take several registers.
#define KG_LANES $LANES
#define KG_ALIGN 128

enum { KG_VALUE, KG_BUFFER, KG_LOCAL };
// A buffer that is only added to has the bytes of its floats, and a guess at a work-item's additions.
typedef struct { size_t kind, bytes, additions; } kg_parameter;
// No other thread adds to a buffer that `is_alone`.
typedef struct { void* address; size_t bytes; bool is_alone; } kg_argument;
typedef struct { const char* report; long long offset, bytes, unit; } kg_fault;
typedef struct {
  size_t groups[3], local[3], dimensions;
  const kg_argument* arguments;
  kg_fault* fault;
} kg_launch;
// `run` takes a range of work-groups. Its memory holds the local arrays, a frame for each gang or
// one for all, and the local arguments. A group size of zero is any.
typedef struct {
  void (*run)(const kg_launch*, char* memory, size_t first, size_t end);
  size_t local_bytes, frame_bytes, has_one_frame, lanes, by_rows, group_size[3], count;
  const kg_parameter* parameters;
} kg_kernel;

#ifdef KG_DEVICE
#define KG_EXPORTED
#else
#define KG_EXPORTED static
#endif

#ifdef __clang__
#define KG_MAY_FUSE _Pragma("clang fp contract(fast)")
#define KG_UNFUSED
#else
#define KG_MAY_FUSE
#define KG_UNFUSED __attribute__((optimize("fp-contract=off")))
#endif

#if defined(__AVX512F__)
#define KG_REGISTER 64
#elif defined(__AVX2__)
#define KG_REGISTER 32
#else
#define KG_REGISTER 16
#endif
// The size of the x86 registers whose masked instructions are used, or zero.
#if defined(__clang__) && KG_REGISTER > 16
#define KG_X86 KG_REGISTER
#else
#define KG_X86 0
#endif

typedef int kg_mask __attribute__((vector_size(4 * KG_LANES)));
typedef float kg_floats __attribute__((vector_size(KG_REGISTER), may_alias));
typedef double kg_doubles __attribute__((vector_size(KG_REGISTER), may_alias));
typedef int kg_ints __attribute__((vector_size(KG_REGISTER), may_alias));
typedef int kg_half_ints __attribute__((vector_size(KG_REGISTER / 2), may_alias));
typedef long long kg_longs __attribute__((vector_size(KG_REGISTER), may_alias));

#define KG_16(x) x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x
#define KG_16_FROM(n) n, n+1, n+2, n+3, n+4, n+5, n+6, n+7, n+8, n+9, n+10, n+11, n+12, n+13, n+14, n+15
#if KG_LANES == 16
#define KG_SPLAT(T, x) ((T){KG_16(x)})
#define KG_LANE_IDS ((kg_mask){KG_16_FROM(0)})
#else
#define KG_SPLAT(T, x) ((T){KG_16(x), KG_16(x)})
#define KG_LANE_IDS ((kg_mask){KG_16_FROM(0), KG_16_FROM(16)})
#endif
#define KG_ALL KG_SPLAT(kg_mask, -1)
#define KG_ALL_BITS (~0u >> (32 - KG_LANES))
#define KG_CONVERT(T, x) __builtin_convertvector(x, T)
// The lanes of `a` where a comparison of that width holds, and elsewhere those of `b`.
#define KG_PICK(holds, a, b) \
  ((__typeof__(a))(((holds) & (__typeof__(holds))(a)) | (~(holds) & (__typeof__(holds))(b))))
// The register of a vector that `KG_EACH_PART` is at.
#define KG_PART(T, x) ((T*)&(x))[part]
#define KG_EACH_PART(x) _Pragma("GCC unroll 16") for (unsigned part = 0; part < sizeof(x) / KG_REGISTER; part++)
#define KG_EACH_LANE(mask) \
  for (int kg_left = kg_bits(mask), kg_lane; kg_left && (kg_lane = __builtin_ctz(kg_left), 1); \
       kg_left &= kg_left - 1u)
#define KG_EACH_GANG _Pragma("GCC unroll 1") for (unsigned kg_gang = 0; kg_gang < kg_gangs; kg_gang++)
#define KG_EACH_GROUP \
  for (size_t kg_rows = kg_first / kg_call->groups[0], kg_group[3] = {kg_first % kg_call->groups[0], \
       kg_rows % kg_call->groups[1], kg_rows / kg_call->groups[1]}; \
       kg_first < kg_end; kg_first++, kg_next_group(kg_group, kg_call->groups))
#define KG_FORGET_MEMORY() __asm__ volatile("" ::: "memory")
#if KG_X86
#define KG_END_STREAMS() __asm__ volatile("sfence" ::: "memory")
#else
#define KG_END_STREAMS()
#endif

// One bit for each active lane.
static inline unsigned kg_bits(kg_mask mask) {
  unsigned bits = 0;
#if KG_X86 == 64
  KG_EACH_PART(mask)
    bits |= (unsigned)__builtin_ia32_cmpd512_mask(KG_PART(kg_ints, mask), (kg_ints){0}, 1, -1) << 16 * part;
#elif KG_REGISTER == 32
  KG_EACH_PART(mask) bits |= (unsigned)__builtin_ia32_movmskps256(KG_PART(kg_floats, mask)) << 8 * part;
#else
  for (int lane = 0; lane < KG_LANES; lane++) bits |= mask[lane] & 1u << lane;
#endif
  return bits;
}

static inline bool kg_any(kg_mask mask) {
#if KG_X86 == 64
  return kg_bits(mask) != 0;
#else
  kg_ints any = {0};
  KG_EACH_PART(mask) any |= KG_PART(kg_ints, mask);
#if KG_REGISTER == 32
  return __builtin_ia32_movmskps256((kg_floats)any) != 0;
#else
  long long bits = 0;
  for (int part = 0; part < KG_REGISTER / 8; part++) bits |= ((kg_longs)any)[part];
  return bits != 0;
#endif
#endif
}

static inline int kg_count(kg_mask mask) { return __builtin_popcount(kg_bits(mask)); }
static inline int kg_first_lane(kg_mask mask) { return __builtin_ctz(kg_bits(mask)); }
static inline int kg_last_lane(kg_mask mask) { return 31 - __builtin_clz(kg_bits(mask)); }

// Gangs are cut from spans of work-items: each row of the group, or else all of it.
static inline unsigned kg_span_of(const size_t* local, bool by_rows) {
  return by_rows ? local[0] : local[0] * local[1] * local[2];
}

static inline unsigned kg_gangs_of(const size_t* local, bool by_rows) {
  return (kg_span_of(local, by_rows) + KG_LANES - 1) / KG_LANES * (by_rows ? local[1] * local[2] : 1);
}

static inline kg_mask kg_members(unsigned gang, unsigned span) {
  return KG_LANE_IDS < (int)(span - gang % ((span + KG_LANES - 1) / KG_LANES) * KG_LANES);
}

static inline void kg_next_group(size_t* group, const size_t* groups) {
  if (++group[0] < groups[0]) return;
  group[0] = 0;
  if (++group[1] < groups[1]) return;
  group[1] = 0;
  group[2]++;
}

static inline char* kg_take(char** unused, size_t bytes) {
  char* taken = *unused;
  *unused += (bytes + KG_ALIGN - 1) / KG_ALIGN * KG_ALIGN;
  return taken;
}
