#define KERNEL spd_avx512_f32_lanes
#define VECTOR_BYTES 64
#define REAL_BITS 32
#define LANES_LAYOUT 1
#include "kernel.h"
