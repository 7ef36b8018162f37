// All that these headers have of the standard library, but for <complex>, whose names are common.
#pragma once
#include "algorithm.h"
#include "containers.h"
#include "limits.h"
