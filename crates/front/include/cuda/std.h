// libcu++'s names for the standard library.
#pragma once
#include "../std/all.h"

__KG_BEGIN
namespace cuda::std {
using namespace ::std;
}
__KG_END
