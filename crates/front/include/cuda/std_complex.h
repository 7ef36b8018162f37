// <cuda/std/complex>.
#pragma once
#include "../std/complex_numbers.h"
#include "std.h"

__KG_BEGIN
namespace cuda::std {
using ::abs, ::exp, ::log, ::sqrt;
__KG_COMPLEX(of_cuda)
}  // namespace cuda::std
__KG_END
