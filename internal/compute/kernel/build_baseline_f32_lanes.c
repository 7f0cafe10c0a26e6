#define KERNEL spd_baseline_f32_lanes
#define VECTOR_BYTES 16
#define REAL_BITS 32
#define LANES_LAYOUT 1
#include "kernel.h"
