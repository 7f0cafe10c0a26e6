#define KERNEL spd_baseline_f64_rows
#define VECTOR_BYTES 16
#define REAL_BITS 64
#define LANES_LAYOUT 0
#include "kernel.h"
