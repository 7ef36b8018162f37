// Barriers, and what the lanes of a warp do together.
//
// A collective involves the lanes that reach it, so a mask only has to filter what they give.
#pragma once

__KG_BEGIN
namespace __kerngrad {

constexpr unsigned whole_warp = 0xffffffff;

void rendezvous(unsigned mask) __KG_BUILTIN(rendezvous);

__KG_GENERIC(select, T, T)

// Chooses without a branch.
template <class T> T choose(bool holds, T then, T otherwise) {
  if constexpr (real<T>) return select(otherwise, then, int(holds));
  else return holds ? T(then) : T(otherwise);
}

// Zero from a lane that does not exist or is not here.
template <class T> T read_lane(T x, int source) {
  return by_words(x, [source](auto word) {
    auto read = sub_group_shuffle(word, source);
    return choose(unsigned(source) < unsigned(lanes()), read, decltype(word)(0));
  });
}

inline int place_in(int width) { return width == 32 ? lane() : lane() & (width - 1); }

unsigned ballot(bool holds) __KG_BUILTIN(ballot);

// Combines, in order, the values of the lanes in `mask`, which may differ from lane to lane.
template <class T, class Combine> T combine_lanes(unsigned mask, T x, Combine combine) {
  T total = x;
  for (int source = 0; source < 32; source++) {
    T read = read_lane(x, source);
    if (mask >> source & 1) total = source == ctz(mask) ? read : T(combine(total, read));
  }
  return total;
}

}  // namespace __kerngrad

// Clang knows a function of this name.
#define __syncthreads() __kerngrad::barrier(__kerngrad::all_memory)
inline int __syncthreads_count(int holds) { return __syncthreads(), __kerngrad::work_group_reduce_add(int(holds != 0)); }
inline int __syncthreads_or(int holds) { return __syncthreads_count(holds) != 0; }
inline int __syncthreads_and(int holds) { return __syncthreads_count(!holds) == 0; }

inline void __syncwarp(unsigned mask = __kerngrad::whole_warp) {
  __kerngrad::rendezvous(mask);
  __kerngrad::sub_group_barrier(__kerngrad::all_memory);
}

inline unsigned __activemask() { return __kerngrad::ballot(true); }
inline unsigned __ballot_sync(unsigned mask, int holds) {
  __kerngrad::rendezvous(mask);
  return __kerngrad::ballot(holds) & mask;
}
inline int __any_sync(unsigned mask, int holds) {
  return __ballot_sync(mask, holds) != 0;
}
inline int __all_sync(unsigned mask, int holds) { return !__any_sync(mask, !holds); }
inline int __uni_sync(unsigned mask, int holds) { return __all_sync(mask, holds) | !__any_sync(mask, holds); }

template <class T> T __shfl_sync(unsigned mask, T x, int source, int width = warpSize) {
  using namespace __kerngrad;
  rendezvous(mask);
  return read_lane(x, width == 32 ? source & 31 : (lane() & -width) | (source & (width - 1)));
}
template <class T> T __shfl_up_sync(unsigned mask, T x, unsigned delta, int width = warpSize) {
  using namespace __kerngrad;
  rendezvous(mask);
  T read = read_lane(x, lane() - int(delta & 31));
  return choose(place_in(width) >= int(delta & 31), read, x);
}
template <class T> T __shfl_down_sync(unsigned mask, T x, unsigned delta, int width = warpSize) {
  using namespace __kerngrad;
  rendezvous(mask);
  T read = read_lane(x, lane() + int(delta & 31));
  return choose(place_in(width) + int(delta & 31) < width, read, x);
}
template <class T> T __shfl_xor_sync(unsigned mask, T x, int bits, int width = warpSize) {
  using namespace __kerngrad;
  rendezvous(mask);
  int source = lane() ^ (bits & 31);
  T read = read_lane(x, source);
  return choose(width == 32 || source <= (lane() | (width - 1)), read, x);
}

template <class T> unsigned __match_any_sync(unsigned mask, T x) {
  unsigned alike = 0, present = __ballot_sync(mask, true);
  for (int source = 0; source < 32; source++) alike |= unsigned(__kerngrad::read_lane(x, source) == x) << source;
  return alike & present;
}
template <class T> unsigned __match_all_sync(unsigned mask, T x, int* are_alike) {
  *are_alike = __match_any_sync(mask, x) == __ballot_sync(mask, true);
  return *are_alike ? mask : 0;
}

#define __KG_REDUCE_SYNC(name, expression) \
  template <__kerngrad::integer T> T __reduce_##name##_sync(unsigned mask, T x) { \
    return __kerngrad::combine_lanes(__ballot_sync(mask, true), x, [](T a, T b) { return expression; }); \
  }
__KG_REDUCE_SYNC(add, T(unsigned(a) + b)) __KG_REDUCE_SYNC(min, min(a, b)) __KG_REDUCE_SYNC(max, max(a, b))
__KG_REDUCE_SYNC(and, a & b) __KG_REDUCE_SYNC(or, a | b) __KG_REDUCE_SYNC(xor, a ^ b)

// The forms from before CUDA 9, which name no lanes.
#define __KG_WITHOUT_MASK(name) \
  template <class... Args> auto name(Args... args) { return name##_sync(__activemask(), args...); }
__KG_WITHOUT_MASK(__shfl) __KG_WITHOUT_MASK(__shfl_up) __KG_WITHOUT_MASK(__shfl_down)
__KG_WITHOUT_MASK(__shfl_xor) __KG_WITHOUT_MASK(__ballot) __KG_WITHOUT_MASK(__any) __KG_WITHOUT_MASK(__all)
__KG_END
