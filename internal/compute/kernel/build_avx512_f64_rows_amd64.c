#define KERNEL spd_avx512_f64_rows
#define VECTOR_BYTES 64
#define REAL_BITS 64
#define LANES_LAYOUT 0
#include "kernel.h"
