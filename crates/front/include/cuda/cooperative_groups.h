// Cooperative groups: the grid without its barrier, blocks, and sets of a warp's lanes.
#pragma once

__KG_BEGIN
namespace cooperative_groups {

struct thread_block {
  static void sync() { __syncthreads(); }
  static unsigned thread_rank() { return __kerngrad::local_linear_id(); }
  static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned size() { return num_threads(); }
  static dim3 group_index() { return {blockIdx.x, blockIdx.y, blockIdx.z}; }
  static dim3 thread_index() { return {threadIdx.x, threadIdx.y, threadIdx.z}; }
  static dim3 dim_threads() { return {blockDim.x, blockDim.y, blockDim.z}; }
  static dim3 group_dim() { return dim_threads(); }
};

struct grid_group {
  static void sync() __attribute__((unavailable("blocks cannot wait for each other; use two kernels")));
  static unsigned long long block_rank() {
    using namespace __kerngrad;
    return (group_id(2) * num_groups(1) + group_id(1)) * num_groups(0) + group_id(0);
  }
  static unsigned long long thread_rank() { return long(block_rank()) * __block_size() + __kerngrad::local_linear_id(); }
  static unsigned long long num_blocks() { return __kerngrad::num_groups(0) * gridDim.y * gridDim.z; }
  static unsigned long long num_threads() { return long(num_blocks()) * __block_size(); }
  static unsigned long long size() { return num_threads(); }
  static dim3 block_index() { return thread_block::group_index(); }
  static dim3 dim_blocks() { return {gridDim.x, gridDim.y, gridDim.z}; }
  static dim3 group_dim() { return dim_blocks(); }
  static long __block_size() { return __kerngrad::local_size(0) * __kerngrad::local_size(1) * __kerngrad::local_size(2); }
};

// What tiles and coalesced groups have in common. `Group` has `__mask()` and `__to_ranks(lanes)`.
template <class Group> struct __lanes {
  const Group& __self() const { return static_cast<const Group&>(*this); }
  void sync() const { __syncwarp(__self().__mask()); }
  int any(int holds) const { return __any_sync(__self().__mask(), holds); }
  int all(int holds) const { return __all_sync(__self().__mask(), holds); }
  unsigned ballot(int holds) const { return __self().__to_ranks(__ballot_sync(__self().__mask(), holds)); }
  template <class T> unsigned match_any(T x) const { return __self().__to_ranks(__match_any_sync(__self().__mask(), x)); }
};

template <unsigned width, class Parent = void> struct thread_block_tile : __lanes<thread_block_tile<width, Parent>> {
  static_assert(width > 0 && 32 % width == 0, "a tile must divide a warp");
  unsigned __rank_in_parent, __parent_size;

  thread_block_tile(unsigned rank, unsigned size) : __rank_in_parent(rank), __parent_size(size) {}
  template <class Other> thread_block_tile(const thread_block_tile<width, Other>& other)
      : thread_block_tile(other.__rank_in_parent, other.__parent_size) {}

  static constexpr unsigned num_threads() { return width; }
  static constexpr unsigned size() { return width; }
  static unsigned thread_rank() { return __kerngrad::place_in(width); }
  unsigned meta_group_rank() const { return __rank_in_parent / width; }
  unsigned meta_group_size() const { return (__parent_size + width - 1) / width; }
  template <class T> T shfl(T x, int rank) const { return __shfl_sync(__mask(), x, rank, width); }
  template <class T> T shfl_up(T x, unsigned delta) const { return __shfl_up_sync(__mask(), x, delta, width); }
  template <class T> T shfl_down(T x, unsigned delta) const { return __shfl_down_sync(__mask(), x, delta, width); }
  template <class T> T shfl_xor(T x, unsigned bits) const { return __shfl_xor_sync(__mask(), x, bits, width); }

  static unsigned __first() { return width == 32 ? 0 : __kerngrad::lane() & -width; }
  static unsigned __mask() { return __kerngrad::whole_warp >> (32 - width) << __first(); }
  static unsigned __to_ranks(unsigned lanes) { return lanes >> __first(); }
};

struct coalesced_group : __lanes<coalesced_group> {
  unsigned __members;

  explicit coalesced_group(unsigned members) : __members(members) {}
  unsigned num_threads() const { return __popc(__members); }
  unsigned size() const { return num_threads(); }
  unsigned thread_rank() const { return __popc(__members & ((1u << __kerngrad::lane()) - 1)); }
  template <class T> T shfl(T x, unsigned rank) const {
    unsigned rest = __members;
    for (unsigned skipped = 0; skipped < rank; skipped++) rest &= rest - 1;
    return __shfl_sync(__members, x, __ffs(rest) - 1);
  }
  template <class T> T shfl_up(T x, unsigned delta) const {
    return shfl(x, thread_rank() >= delta ? thread_rank() - delta : thread_rank());
  }
  template <class T> T shfl_down(T x, unsigned delta) const {
    return shfl(x, thread_rank() + delta < size() ? thread_rank() + delta : thread_rank());
  }

  unsigned __mask() const { return __members; }
  unsigned __to_ranks(unsigned lanes) const {
    unsigned ranks = 0, rank = 0;
    for (unsigned rest = __members; rest != 0; rest &= rest - 1) ranks |= unsigned((lanes & rest & -rest) != 0) << rank++;
    return ranks;
  }
};

// A block, or any set of lanes.
struct thread_group {
  bool __is_block;
  unsigned __members, __rank, __size;

  thread_group(thread_block block) : __is_block(true), __members(0), __rank(block.thread_rank()), __size(block.size()) {}
  thread_group(unsigned members, unsigned rank, unsigned size) : __is_block(false), __members(members), __rank(rank), __size(size) {}
  template <class Group> thread_group(const __lanes<Group>& lanes)
      : thread_group(lanes.__self().__mask(), lanes.__self().thread_rank(), lanes.__self().size()) {}
  void sync() const { __is_block ? __syncthreads() : __syncwarp(__members); }
  unsigned thread_rank() const { return __rank; }
  unsigned num_threads() const { return __size; }
  unsigned size() const { return __size; }
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
inline thread_block_tile<1> this_thread() { return {0, 1}; }
inline coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }

template <unsigned width, class Parent> thread_block_tile<width, Parent> tiled_partition(const Parent& parent) {
  return {parent.thread_rank(), parent.size()};
}
template <class Parent> requires(!__is_same(Parent, coalesced_group))
thread_group tiled_partition(const Parent&, unsigned width) {
  unsigned rank = __kerngrad::place_in(width);
  return {__kerngrad::whole_warp >> (32 - width) << (__kerngrad::lane() - rank), rank, width};
}
template <class Group, class Label> coalesced_group labeled_partition(const Group& group, Label label) {
  return coalesced_group(__match_any_sync(group.__mask(), label));
}
template <class Group> coalesced_group binary_partition(const Group& group, bool side) {
  unsigned mask = group.__mask(), present = __ballot_sync(mask, true), ayes = __ballot_sync(mask, side);
  return coalesced_group(side ? ayes : present & ~ayes);
}

template <class Group> void sync(const Group& group) { group.sync(); }
template <class Group> auto thread_rank(const Group& group) { return group.thread_rank(); }
template <class Group> auto group_size(const Group& group) { return group.size(); }

#define __KG_OPERATOR(name, expression, builtin) \
  template <class T> struct name { \
    T operator()(T a, T b) const { return expression; } \
    static T __over_warp(T x) requires __kerngrad::number<T> { return __kerngrad::builtin(x); } \
  };
__KG_OPERATOR(plus, a + b, sub_group_reduce_add)
__KG_OPERATOR(less, b < a ? T(b) : T(a), sub_group_reduce_min)
__KG_OPERATOR(greater, a < b ? T(b) : T(a), sub_group_reduce_max)
__KG_OPERATOR(bit_and, a & b, sub_group_reduce_and)
__KG_OPERATOR(bit_or, a | b, sub_group_reduce_or)
__KG_OPERATOR(bit_xor, a ^ b, sub_group_reduce_xor)

template <unsigned width, class Parent, class T, class Combine>
T reduce(const thread_block_tile<width, Parent>& tile, T x, Combine combine) {
  if constexpr (width == 32 && requires { Combine::__over_warp(x); }) {
    __kerngrad::rendezvous(tile.__mask());
    return Combine::__over_warp(x);
  } else {
    // Both partners put the lower lane first, so that they agree on ties.
    for (unsigned bit = 1; bit < width; bit *= 2) {
      T other = tile.shfl_xor(x, bit);
      x = tile.thread_rank() & bit ? combine(other, x) : combine(x, other);
    }
    return x;
  }
}
template <class T, class Combine> T reduce(const coalesced_group& group, T x, Combine combine) {
  return __kerngrad::combine_lanes(group.__members, x, combine);
}

template <class Group, class T, class Combine = plus<T>> T inclusive_scan(const Group& group, T x, Combine combine = {}) {
  constexpr unsigned most = [] {
    if constexpr (__is_same(Group, coalesced_group)) return 32u;
    else return Group::size();
  }();
  for (unsigned delta = 1; delta < most; delta *= 2) {
    T lower = group.shfl_up(x, delta);
    if (group.thread_rank() >= delta) x = combine(lower, x);
  }
  return x;
}
template <class Group, class T, class Combine = plus<T>> T exclusive_scan(const Group& group, T x, Combine combine = {}) {
  T lower = group.shfl_up(inclusive_scan(group, x, combine), 1);
  return group.thread_rank() == 0 ? T() : T(lower);
}

// The copy is made at once, so waiting for it is a barrier.
template <class Group, class T> void memcpy_async(const Group& group, T* to, const T* from, size_t bytes) {
  for (int i = group.thread_rank(); i < int(bytes / sizeof(T)); i += int(group.size())) to[i] = from[i];
}
template <class Group> void wait(const Group& group) { group.sync(); }
template <unsigned pending, class Group> void wait_prior(const Group& group) { group.sync(); }

}  // namespace cooperative_groups
__KG_END
