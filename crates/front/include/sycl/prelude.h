// SYCL for free-function kernels. Every source sees this without an include.
#pragma once

#define __SYCL_DEVICE_ONLY__ 1
#define SYCL_LANGUAGE_VERSION 202012L
#define SYCL_EXT_ONEAPI_FREE_FUNCTION_KERNELS 1
#define SYCL_EXT_ONEAPI_FREE_FUNCTION_QUERIES 1
#define SYCL_EXT_ONEAPI_WORK_GROUP_MEMORY 1
#define SYCL_EXTERNAL
#define SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(property) \
  __KG_PROPERTIES((property).is_kernel, (property).x, (property).y, (property).z, (property).sub_group_size)

#include "../std/all.h"

#include "ranges.h"
#include "items.h"
#include "vec.h"
#include "memory.h"
#include "math.h"
#include "algorithms.h"
#include "atomic_ref.h"

namespace sycl::ext::oneapi::experimental {

struct __property {
  int is_kernel = 0, x = 0, y = 0, z = 0, sub_group_size = 0;
};
constexpr __property __group_size(int x) { return {0, x, 1, 1}; }
constexpr __property __group_size(int y, int x) { return {0, x, y, 1}; }
constexpr __property __group_size(int z, int y, int x) { return {0, x, y, z}; }

template <int dimensions> requires(1 <= dimensions && dimensions <= 3) constexpr __property nd_range_kernel = {1};
constexpr __property single_task_kernel = {1, 1, 1, 1};
template <size_t... sizes> constexpr __property work_group_size = __group_size(sizes...);
template <size_t size> constexpr __property sub_group_size = {.sub_group_size = size};
template <size_t...> constexpr __property work_group_size_hint = {};
template <size_t...> constexpr __property max_work_group_size = {};
template <size_t> constexpr __property max_linear_work_group_size = {};

using ::printf;

}  // namespace sycl::ext::oneapi::experimental

namespace cl {
namespace sycl = ::sycl;
}
