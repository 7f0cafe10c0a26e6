// The number types of one build of the kernel, which sets REAL_BITS, VECTOR_BYTES and LANES_LAYOUT.
//
// Every algorithm is written once for two layouts. A matrix is rows of `vec`, made of elements `elem`:
//   lanes: an element is a whole vector, with one matrix in each lane. Best for many small matrices.
//   rows:  an element is one number, and a vector spans neighbours in a row. Best for large or few.
#include <math.h>
#include <string.h>

#include "task.h"

#if VECTOR_BYTES == 64
#include <immintrin.h>
#define TARGET __attribute__((target("avx512f,avx512dq,avx512vl,fma")))
#elif VECTOR_BYTES == 32
#include <immintrin.h>
#define TARGET __attribute__((target("avx2,fma")))
#else
#define TARGET
#endif
#define INLINE static inline __attribute__((always_inline)) TARGET
#define FUNCTION static TARGET

#if REAL_BITS == 32
typedef float real;
typedef int32_t integer;
#define EPSILON 0x1p-23f
#define MANTISSA_BITS 23
#define X86(name) name##_ps
#define SCALAR_SQRT sqrtf
#else
typedef double real;
typedef int64_t integer;
#define EPSILON 0x1p-52
#define MANTISSA_BITS 52
#define X86(name) name##_pd
#define SCALAR_SQRT sqrt
#endif

#define WIDTH (VECTOR_BYTES * 8 / REAL_BITS)
typedef real vec __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real)), may_alias));
typedef integer bits __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real)), may_alias));

INLINE vec choose_vec(bits mask, vec a, vec b) {
#if VECTOR_BYTES == 32
  return X86(_mm256_blendv)(b, a, (vec)mask);
#else
  return (vec)((mask & (bits)a) | (~mask & (bits)b));
#endif
}

INLINE vec abs_vec(vec a) { return (vec)((bits)a & ~(bits)(-(vec){0})); }
INLINE vec max_vec(vec a, vec b) { return choose_vec(a > b, a, b); }

// x - 0 is x for every x, so unlike x + 0 this costs no arithmetic.
#define SPLAT(x) ((x) - (vec){0})

#if LANES_LAYOUT
typedef vec elem;
typedef bits flag;
#define LANES WIDTH
#define PER_VEC 1
#define ELEM(x) SPLAT((real)(x))
#define choose choose_vec
#define absolute abs_vec
#define NOT(f) (~(f))
INLINE elem sum_of(vec v) { return v; }

INLINE int any(flag f) {
#if VECTOR_BYTES == 64
  return _mm512_test_epi32_mask((__m512i)f, (__m512i)f) != 0;
#elif VECTOR_BYTES == 32
  return !_mm256_testz_si256((__m256i)f, (__m256i)f);
#else
  integer all = 0;
  for (int i = 0; i < WIDTH; i++) all |= f[i];
  return all != 0;
#endif
}

INLINE elem square_root(elem x) {
#if VECTOR_BYTES == 64
  return X86(_mm512_sqrt)(x);
#elif VECTOR_BYTES == 32
  return X86(_mm256_sqrt)(x);
#else
  for (int i = 0; i < WIDTH; i++) x[i] = SCALAR_SQRT(x[i]);
  return x;
#endif
}
#else
typedef real elem;
typedef int flag;
#define LANES 1
#define PER_VEC WIDTH
#define ELEM(x) ((real)(x))
#define NOT(f) (!(f))
INLINE elem choose(flag f, elem a, elem b) { return f ? a : b; }
INLINE elem absolute(elem a) { return (real)fabs(a); }
INLINE int any(flag f) { return f; }
INLINE elem square_root(elem x) { return SCALAR_SQRT(x); }

INLINE elem sum_of(vec v) {
#pragma GCC unroll 4
  for (int half = WIDTH / 2; half > 0; half /= 2)
    for (int i = 0; i < half; i++) v[i] += v[i + half];
  return v[0];
}
#endif

INLINE elem larger(elem a, elem b) { return choose(a > b, a, b); }

// How many vectors of a row the inner loops hold in registers.
#if VECTOR_BYTES == 64 || defined(__aarch64__)
#define BLOCK 4
#else
#define BLOCK 3
#endif

// Runs a statement for blocks of `count` vectors that start at `j`. count is a constant, so its loops unroll.
#define BLOCK_OF(size, ...) { const int count = size; __VA_ARGS__; }
#define FOR_BLOCKS(from, to, ...)                       \
  for (int j = (from); j < (to); j += BLOCK) {          \
    if ((to) - j >= BLOCK) BLOCK_OF(BLOCK, __VA_ARGS__) \
    else if ((to) - j == 1) BLOCK_OF(1, __VA_ARGS__)    \
    else if ((to) - j == 2) BLOCK_OF(2, __VA_ARGS__)    \
    else BLOCK_OF(3, __VA_ARGS__)                       \
  }
#define UNROLLED(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)
