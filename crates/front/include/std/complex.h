// <complex>.
#pragma once
#include "complex_numbers.h"

__KG_BEGIN
namespace std {
__KG_COMPLEX(of_std)
}
__KG_END
