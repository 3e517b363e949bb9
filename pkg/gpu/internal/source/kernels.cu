// The kernels, as one unit. After any change, run ./generate.
#include "device.h"
#include "random.h"
#include "totals.h"
#include "unit.h"

#include "chunk.h"
#include "state.h"
#include "weights.h"

#include "forecast.h"
#include "sweep.h"

// These are compiled for each length of chunk.
#define FOR_ROWS(Rows)                                                                                                 \
  KERNEL sweep##Rows(Sweep s) { sweep<Rows>(s); }                                                                      \
  KERNEL forecast##Rows(Forecast s) { forecast<Rows>(s); }
FOR_ROWS(8) FOR_ROWS(16) FOR_ROWS(24) FOR_ROWS(36) FOR_ROWS(48)
