#define KERNEL spd_baseline_f64_lanes
#define VECTOR_BYTES 16
#define REAL_BITS 64
#define LANES_LAYOUT 1
#include "kernel.h"
