// Pointers with address spaces, and work-group memory.
//
// A kernel's argument with a member `__local_pointer` is local memory. A variable of the type
// `work_group_static` is in local memory itself.
#pragma once

__KG_BEGIN
namespace __kerngrad {
extern __attribute__((address_space(3), aligned(16))) char scratch[];
}

namespace sycl {

namespace access {
enum class address_space { global_space, local_space, constant_space, private_space, generic_space };
enum class decorated { no, yes, legacy };
}  // namespace access

template <class T, access::address_space, access::decorated = access::decorated::legacy> struct multi_ptr {
  using value_type = T;
  T* __pointer = nullptr;

  multi_ptr() = default;
  multi_ptr(T* pointer) : __pointer(pointer) {}
  operator T*() const { return __pointer; }
  T* operator->() const { return __pointer; }
  T* get() const { return __pointer; }
  T* get_raw() const { return __pointer; }
  T* get_decorated() const { return __pointer; }
  multi_ptr& operator+=(ptrdiff_t count) { return __pointer += count, *this; }
  multi_ptr& operator-=(ptrdiff_t count) { return *this += -count; }
  multi_ptr& operator++() { return *this += 1; }
  multi_ptr& operator--() { return *this -= 1; }
  multi_ptr operator++(int) { return __pointer++; }
  multi_ptr operator--(int) { return __pointer--; }
  template <__kerngrad::integer N> multi_ptr operator+(N count) const { return __pointer + count; }
};

#define __KG_POINTERS(space) \
  template <class T, access::decorated how = access::decorated::legacy> \
  using space##_ptr = multi_ptr<T, access::address_space::space##_space, how>; \
  template <class T> using raw_##space##_ptr = space##_ptr<T, access::decorated::no>; \
  template <class T> using decorated_##space##_ptr = space##_ptr<T, access::decorated::yes>;
__KG_POINTERS(global) __KG_POINTERS(local) __KG_POINTERS(private) __KG_POINTERS(generic)

template <access::address_space space, access::decorated how, class T> multi_ptr<T, space, how> address_space_cast(T* pointer) {
  return pointer;
}

// A launch gives it no shape, so it has one dimension and does not know its size.
template <class T, int dimensions = 1> struct local_accessor {
  static_assert(dimensions == 1, "use one dimension, or work_group_memory<T[ROWS][COLUMNS]>");
  T* __local_pointer;

  template <class Index> T& operator[](Index index) const { return __local_pointer[index]; }
  local_ptr<T> get_pointer() const { return __local_pointer; }
  template <access::decorated how> local_ptr<T, how> get_multi_ptr() const { return __local_pointer; }
};

namespace ext::oneapi {
namespace experimental {

template <class T> struct work_group_memory {
  using value_type = std::remove_all_extents_t<T>;
  value_type* __local_pointer;

  operator T&() const { return *(T*)__local_pointer; }
  T* operator&() const { return (T*)__local_pointer; }
  const work_group_memory& operator=(const value_type& x) const requires(!__is_array(T)) { return *__local_pointer = x, *this; }
  template <class Index> auto& operator[](Index index) const requires(__is_array(T)) { return (*(T*)__local_pointer)[index]; }
  template <access::decorated how = access::decorated::no> local_ptr<value_type, how> get_multi_ptr() const {
    return __local_pointer;
  }
};

template <class T> struct work_group_static {
  T __contents;

  operator T&() { return __contents; }
  T* operator&() { return &__contents; }
  work_group_static& operator=(const std::remove_all_extents_t<T>& x) requires(!__is_array(T)) { return __contents = x, *this; }
  template <class Index> auto& operator[](Index index) requires(__is_array(T)) { return __contents[index]; }
};

inline void* get_work_group_scratch_memory() { return (char*)__kerngrad::scratch; }

}  // namespace experimental

// Each place that calls these has a `Site` type of its own, and so its own memory.
template <class T, class Group, class Site = decltype([] {})> local_ptr<T> group_local_memory_for_overwrite(Group) {
  static experimental::work_group_static<T> memory;
  return &memory;
}
template <class T, class Group, class... Args, class Site = decltype([] {})>
local_ptr<T> group_local_memory(Group group, Args... args) {
  local_ptr<T> memory = group_local_memory_for_overwrite<T, Group, Site>(group);
  if constexpr (__is_array(T) && sizeof...(Args) == 0) {
    using Element = std::remove_all_extents_t<T>;
    int step = group.get_local_linear_range();
    for (int i = group.get_local_linear_id(); i < int(sizeof(T) / sizeof(Element)); i += step) {
      ((Element*)memory.get())[i] = Element();
    }
  } else if (group.leader()) {
    new (memory.get()) T{args...};
  }
  group_barrier(group);
  return memory;
}

}  // namespace ext::oneapi
}  // namespace sycl
__KG_END
