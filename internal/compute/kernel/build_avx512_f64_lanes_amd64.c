#define KERNEL spd_avx512_f64_lanes
#define VECTOR_BYTES 64
#define REAL_BITS 64
#define LANES_LAYOUT 1
#include "kernel.h"
