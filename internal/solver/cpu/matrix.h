// Working matrices: products and rearrangements. Elements past column n are kept at zero.
#include "vector.h"

typedef struct {
  int n;
  int width;   // vectors that cover a row
  int stride;  // vectors between rows
} shape;

#define ROW(m, i) ((m) + (size_t)(i) * s.stride)
#define AT(m, i, j) (((elem*)ROW(m, i))[j])

INLINE void clear(shape s, vec* m, int rows) { memset(m, 0, sizeof(vec) * s.stride * rows); }

INLINE elem dot(const vec* a, const vec* b, int from, int to) {
  vec total = {0};
  for (int j = from; j < to; j++) total += a[j] * b[j];
  return sum_of(total);
}

FUNCTION void transpose(shape s, vec* m) {
  for (int i = 0; i < s.n; i++)
    for (int j = 0; j < i; j++) {
      elem lower = AT(m, i, j);
      AT(m, i, j) = AT(m, j, i);
      AT(m, j, i) = lower;
    }
}

FUNCTION void symmetrise(shape s, vec* m) {
  for (int i = 0; i < s.n; i++)
    for (int j = 0; j < i; j++) AT(m, i, j) = AT(m, j, i) = AT(m, i, j) * (real).5 + AT(m, j, i) * (real).5;
}

FUNCTION void mirror_upper(shape s, vec* m) {
  for (int i = 0; i < s.n; i++)
    for (int j = 0; j < i; j++) AT(m, i, j) = AT(m, j, i);
}

INLINE void multiply_block(shape s, vec* c, const elem* a, size_t down, size_t across, const vec* b, int rows,
                           int count) {
  vec sum[4][BLOCK];
  UNROLLED(p, rows) UNROLLED(q, count) sum[p][q] = (vec){0};
  for (int k = 0; k < s.n; k++, a += across, b += s.stride) UNROLLED(p, rows) {
      elem factor = a[p * down];
      UNROLLED(q, count) sum[p][q] += factor * b[q];
    }
  UNROLLED(p, rows) UNROLLED(q, count) ROW(c, p)[q] = sum[p][q];
}

enum { PLAIN = 0, TRANSPOSE_A = 1, SYMMETRIC = 2 };

// c = a b, or aᵀ b. A SYMMETRIC result is computed above the diagonal and mirrored.
FUNCTION void multiply(shape s, vec* c, const vec* a, const vec* b, int form) {
  size_t row = (size_t)s.stride * PER_VEC, down = form & TRANSPOSE_A ? 1 : row, across = form & TRANSPOSE_A ? row : 1;
  FOR_BLOCKS(0, s.width, {
    int rows = form & SYMMETRIC && (j + count) * PER_VEC < s.n ? (j + count) * PER_VEC : s.n, i = 0;
    for (; i + 4 <= rows; i += 4) multiply_block(s, ROW(c, i) + j, (elem*)a + i * down, down, across, b + j, 4, count);
    for (; i + 2 <= rows; i += 2) multiply_block(s, ROW(c, i) + j, (elem*)a + i * down, down, across, b + j, 2, count);
    if (i < rows) multiply_block(s, ROW(c, i) + j, (elem*)a + i * down, down, across, b + j, 1, count);
  })
  if (form & SYMMETRIC) mirror_upper(s, c);
}

// m ← frameᵀ m frame, for symmetric m.
FUNCTION void congruence(shape s, vec* m, const vec* frame, vec* spare) {
  multiply(s, spare, m, frame, PLAIN);
  multiply(s, m, frame, spare, TRANSPOSE_A | SYMMETRIC);
}

// c = zᵀ diag(values) z.
FUNCTION void recompose(shape s, vec* c, const vec* z, const vec* values, vec* spare) {
  for (int i = 0; i < s.n; i++)
    for (int j = 0; j < s.width; j++) ROW(spare, i)[j] = AT(values, 0, i) * ROW(z, i)[j];
  multiply(s, c, z, spare, TRANSPOSE_A | SYMMETRIC);
}
