// libcu++'s names for the standard library.
#pragma once
#include "../std/algorithm.h"
#include "../std/containers.h"
#include "../std/limits.h"

namespace cuda {
namespace std = ::std;
}
