#define KERNEL spd_avx2_f32_lanes
#define VECTOR_BYTES 32
#define REAL_BITS 32
#define LANES_LAYOUT 1
#include "kernel.h"
