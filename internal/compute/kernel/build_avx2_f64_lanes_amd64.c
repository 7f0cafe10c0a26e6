#define KERNEL spd_avx2_f64_lanes
#define VECTOR_BYTES 32
#define REAL_BITS 64
#define LANES_LAYOUT 1
#include "kernel.h"
