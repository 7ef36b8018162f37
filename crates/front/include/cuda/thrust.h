// Of Thrust, only its complex numbers.
#pragma once
#include "../std/complex.h"

__KG_BEGIN
namespace thrust {
__KG_COMPLEX(of_thrust)
}
__KG_END
