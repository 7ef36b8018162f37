// Where a work-item is: `nd_item`, `group` and `sub_group`, and their barriers.
//
// SYCL's last dimension is the launch's first.
#pragma once

__KG_BEGIN
namespace __kerngrad {
int sub_group_id() __KG_BUILTIN(get_sub_group_id);
int sub_groups() __KG_BUILTIN(get_num_sub_groups);
int most_lanes() __KG_BUILTIN(get_max_sub_group_size);
}  // namespace __kerngrad

namespace sycl {

enum class memory_scope { work_item, sub_group, work_group, device, system };
enum class memory_order { relaxed, acquire = 2, release, acq_rel, seq_cst };
#define __KG_SHORT_NAME(kind, name) constexpr kind kind##_##name = kind::name;
__KG_SHORT_NAME(memory_scope, work_item) __KG_SHORT_NAME(memory_scope, sub_group)
__KG_SHORT_NAME(memory_scope, work_group) __KG_SHORT_NAME(memory_scope, device) __KG_SHORT_NAME(memory_scope, system)
__KG_SHORT_NAME(memory_order, relaxed) __KG_SHORT_NAME(memory_order, acquire) __KG_SHORT_NAME(memory_order, release)
__KG_SHORT_NAME(memory_order, acq_rel) __KG_SHORT_NAME(memory_order, seq_cst)

namespace access {
enum class fence_space { local_space, global_space, global_and_local };
}

// Defines `name()`, with all dimensions, and `name(dimension)`.
#define __KG_QUERY(All, name, query) \
  size_t name(int dimension) const { return __kerngrad::query(count - 1 - dimension); } \
  All<count> name() const { return All<count>::__of([](int d) { return __kerngrad::query(count - 1 - d); }); }

template <int count = 1> struct group {
  using id_type = id<count>;
  using range_type = range<count>;
  using linear_id_type = size_t;
  static constexpr int dimensions = count;
  static constexpr memory_scope fence_scope = memory_scope::work_group;

  __KG_QUERY(id, get_group_id, group_id)
  __KG_QUERY(id, get_local_id, local_id)
  __KG_QUERY(range, get_local_range, local_size)
  __KG_QUERY(range, get_group_range, num_groups)
  __KG_QUERY(range, get_global_range, global_size)
  range<count> get_max_local_range() const { return get_local_range(); }
  size_t operator[](int dimension) const { return get_group_id(dimension); }
  size_t get_group_linear_id() const { return __linear(get_group_id(), get_group_range()); }
  size_t get_local_linear_id() const { return __linear(get_local_id(), get_local_range()); }
  size_t get_group_linear_range() const { return get_group_range().size(); }
  size_t get_local_linear_range() const { return get_local_range().size(); }
  bool leader() const { return get_local_linear_id() == 0; }
};

struct sub_group {
  using id_type = id<1>;
  using range_type = range<1>;
  using linear_id_type = uint32_t;
  static constexpr int dimensions = 1;
  static constexpr memory_scope fence_scope = memory_scope::sub_group;

  uint32_t get_group_linear_id() const { return __kerngrad::sub_group_id(); }
  uint32_t get_local_linear_id() const { return __kerngrad::lane(); }
  uint32_t get_group_linear_range() const { return __kerngrad::sub_groups(); }
  uint32_t get_local_linear_range() const { return __kerngrad::lanes(); }
  id<1> get_group_id() const { return get_group_linear_id(); }
  id<1> get_local_id() const { return get_local_linear_id(); }
  range<1> get_group_range() const { return get_group_linear_range(); }
  range<1> get_local_range() const { return get_local_linear_range(); }
  // OpenCL says fewer where the work-group is small, but kernels halve this to make a tree.
  range<1> get_max_local_range() const { return 1 << (31 - __kerngrad::clz(2 * __kerngrad::most_lanes() - 1)); }
  bool leader() const { return get_local_linear_id() == 0; }
  void barrier() const { __kerngrad::sub_group_barrier(__kerngrad::all_memory); }
};

template <class T> constexpr bool is_group_v = __is_same(T, sub_group);
template <int count> constexpr bool is_group_v<group<count>> = true;

template <int count> void group_barrier(group<count>, memory_scope = memory_scope::work_group) {
  __kerngrad::barrier(__kerngrad::all_memory);
}
inline void group_barrier(sub_group members, memory_scope = memory_scope::sub_group) { members.barrier(); }

template <int count = 1> struct nd_item {
  static constexpr int dimensions = count;

  __KG_QUERY(id, get_global_id, global_id)
  __KG_QUERY(id, get_local_id, local_id)
  __KG_QUERY(range, get_global_range, global_size)
  __KG_QUERY(range, get_local_range, local_size)
  __KG_QUERY(range, get_group_range, num_groups)
  group<count> get_group() const { return {}; }
  size_t get_group(int dimension) const { return get_group()[dimension]; }
  sub_group get_sub_group() const { return {}; }
  size_t get_global_linear_id() const { return __linear(get_global_id(), get_global_range()); }
  size_t get_local_linear_id() const { return get_group().get_local_linear_id(); }
  size_t get_group_linear_id() const { return get_group().get_group_linear_id(); }
  nd_range<count> get_nd_range() const { return {get_global_range(), get_local_range()}; }
  void barrier(access::fence_space space = access::fence_space::global_and_local) const {
    if (space == access::fence_space::local_space) __kerngrad::barrier(__kerngrad::local_memory);
    else __kerngrad::barrier(__kerngrad::all_memory);
  }
};

namespace this_work_item {
template <int count> nd_item<count> get_nd_item() { return {}; }
template <int count> group<count> get_work_group() { return {}; }
inline sub_group get_sub_group() { return {}; }
}  // namespace this_work_item

namespace ext::oneapi {
using ::sycl::sub_group;
namespace this_work_item = ::sycl::this_work_item;
namespace experimental {
namespace this_work_item = ::sycl::this_work_item;
template <int count> nd_item<count> this_nd_item() { return {}; }
template <int count> group<count> this_group() { return {}; }
inline sub_group this_sub_group() { return {}; }
}  // namespace experimental
}  // namespace ext::oneapi

}  // namespace sycl
__KG_END
