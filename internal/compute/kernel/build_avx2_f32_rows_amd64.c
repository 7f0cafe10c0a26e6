#define KERNEL spd_avx2_f32_rows
#define VECTOR_BYTES 32
#define REAL_BITS 32
#define LANES_LAYOUT 0
#include "kernel.h"
