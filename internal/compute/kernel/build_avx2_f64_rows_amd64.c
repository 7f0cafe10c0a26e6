#define KERNEL spd_avx2_f64_rows
#define VECTOR_BYTES 32
#define REAL_BITS 64
#define LANES_LAYOUT 0
#include "kernel.h"
