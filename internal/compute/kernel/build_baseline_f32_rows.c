#define KERNEL spd_baseline_f32_rows
#define VECTOR_BYTES 16
#define REAL_BITS 32
#define LANES_LAYOUT 0
#include "kernel.h"
