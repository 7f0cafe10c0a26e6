package main

/*
#cgo CFLAGS: -O2
// Twelve independent chains of multiply-adds keep every unit of a core busy.
#define EACH(f) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11) f(12)
#define START(i) vec x##i = half * (float)(rounds + i);
#define STEP(i) x##i = x##i * half + half;
#define ADD(i) + x##i
#define CHAINS(name, features, bytes)                                \
  static __attribute__((target(features))) float name(long rounds) { \
    typedef float vec __attribute__((vector_size(bytes)));           \
    volatile vec unknown = (vec){0} + 0.5f;                          \
    vec half = unknown;                                              \
    EACH(START)                                                      \
    while (rounds--) { EACH(STEP) }                                  \
    unknown = EACH(ADD);                                             \
    return unknown[0];                                               \
  }
#ifdef __x86_64__
CHAINS(chains_avx2, "avx2,fma", 32)
CHAINS(chains_avx512, "avx512f", 64)
static float chains(int bytes, long rounds) { return bytes == 32 ? chains_avx2(rounds) : chains_avx512(rounds); }
#else
static float chains(int bytes, long rounds) { return 0; }
#endif
*/
import "C"

import (
	"runtime"

	"github.com/gomlx/compute/dtypes"
)

// peakOperations returns the machine's peak of floating-point operations per second with a solver's instructions: the
// measured rate of one core, times the cores. It returns 0 if it cannot measure that.
func peakOperations(solver string, dtype dtypes.DType) float64 {
	const rounds, chains = 2_000_000, 12
	bytes := map[string]int{"avx2": 32, "avx512": 64}[solver]
	if bytes == 0 {
		return 0
	}
	fastest := durations(3, func() { C.chains(C.int(bytes), rounds) })[0]
	return float64(runtime.NumCPU()*rounds*chains*2*bytes/dtype.Size()) / (fastest / 1e3)
}
