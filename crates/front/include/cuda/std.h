// libcu++'s names for the standard library.
#pragma once
#include "../std/all.h"
#include "../std/complex.h"

__KG_BEGIN
namespace cuda::std {
using namespace ::std;
using ::abs, ::exp, ::log, ::sqrt;
__KG_COMPLEX(of_cuda)
}  // namespace cuda::std
__KG_END
