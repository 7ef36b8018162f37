// `atomic_ref` and fences. Every scope is widened to the device's.
#pragma once

__KG_BEGIN
namespace __kerngrad {
__KG_GENERIC(atomic_load, T*, T)
template <class T> void atomic_store(T*, T, int order) __KG_BUILTIN(atomic_store);
template <class T> bool atomic_compare_exchange_strong(T*, T* expected, T, int order)
    __KG_BUILTIN(atomic_compare_exchange_strong);
}  // namespace __kerngrad

namespace sycl {

inline void atomic_fence(memory_order order, memory_scope) {
  if (order != memory_order::relaxed) __kerngrad::fence(__kerngrad::all_memory);
}

// An operation is relaxed, between the fences that its order asks for.
template <class T, memory_order default_order, memory_scope default_scope,
          access::address_space = access::address_space::generic_space>
struct atomic_ref {
  static_assert(__is_arithmetic(T) && sizeof(T) >= 4, "atomics take numbers of 32 or 64 bits");
  using value_type = T;
  using difference_type = T;
  static constexpr bool is_always_lock_free = true;
  T* __pointer;

  explicit atomic_ref(T& object) : __pointer(&object) {}

  template <class Operation> static auto __ordered(memory_order order, Operation operation) {
    if (order != memory_order::acquire) atomic_fence(order, default_scope);
    auto result = operation();
    if (order != memory_order::release) atomic_fence(order, default_scope);
    return result;
  }

  T load(memory_order order = default_order, memory_scope = default_scope) const {
    return __ordered(order, [&] { return __kerngrad::atomic_load(__pointer, 0); });
  }
  void store(T x, memory_order order = default_order, memory_scope = default_scope) const {
    __ordered(order, [&] { return __kerngrad::atomic_store(__pointer, x, 0), true; });
  }
  operator T() const { return load(); }
  T operator=(T x) const { return store(x), x; }

  bool compare_exchange_strong(T& expected, T desired, memory_order order = default_order, memory_scope = default_scope) const {
    return __ordered(order, [&] { return __kerngrad::atomic_compare_exchange_strong(__pointer, &expected, desired, 0); });
  }
  bool compare_exchange_strong(T& expected, T desired, memory_order order, memory_order, memory_scope = default_scope) const {
    return compare_exchange_strong(expected, desired, order);
  }
  template <class... Rest> bool compare_exchange_weak(T& expected, T desired, Rest... rest) const {
    return compare_exchange_strong(expected, desired, rest...);
  }

#define __KG_FETCH(name, builtin) \
  T name(T x, memory_order order = default_order, memory_scope = default_scope) const { \
    return __ordered(order, [&] { return __kerngrad::builtin(__pointer, x); }); \
  }
#define __KG_UPDATE(name, op) \
  __KG_FETCH(fetch_##name, atomic_##name) \
  T operator op##=(T x) const { return fetch_##name(x) op x; }
  __KG_FETCH(exchange, atomic_xchg) __KG_FETCH(fetch_min, atomic_min) __KG_FETCH(fetch_max, atomic_max)
  __KG_UPDATE(add, +) __KG_UPDATE(sub, -) __KG_UPDATE(and, &) __KG_UPDATE(or, |) __KG_UPDATE(xor, ^)
  T operator++(int) const { return fetch_add(1); }
  T operator--(int) const { return fetch_sub(1); }
  T operator++() const { return *this += 1; }
  T operator--() const { return *this -= 1; }
};

}  // namespace sycl
__KG_END
