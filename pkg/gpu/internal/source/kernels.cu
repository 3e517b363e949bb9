// The kernels, as one unit. After any change, run ./generate.
#include "device.h"
#include "random.h"
#include "totals.h"
#include "unit.h"

#include "state.h"
#include "sweep.h"
