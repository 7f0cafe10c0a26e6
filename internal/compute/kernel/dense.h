// Products of any size, for the Go code on the host. A strip of b is copied to where the first-level cache holds it, and every row of a
// then passes over that.

enum { STRIP_DEPTH = VECTOR_BYTES == 64 ? 128 : 256, DENSE_BAND = 240 };

// Sets or adds to `height` rows of c. Of the strip's `count` vectors, only `kept` numbers are columns of c.
INLINE void dense_block(const dense_plan* p, real* c, const real* a, const vec* strip, int depth, int adds, int kept, int height, int count) {
  vec sum[8][BLOCK];
  size_t down = p->a_down, across = p->a_across;
  UNROLLED(r, height) UNROLLED(q, count) sum[r][q] = (vec){0};
  for (int k = 0; k < depth; k++, a += across, strip += count) UNROLLED(r, height) {
      real entry = a[r * down];
      UNROLLED(q, count) sum[r][q] += entry * strip[q];
    }
  UNROLLED(r, height) UNROLLED(q, count) {
    real* to = c + r * p->c_down + q * WIDTH;
    if (q < count - 1 || kept == count * WIDTH) {
      if (adds) sum[r][q] += *(vec*)to;
      *(vec*)to = sum[r][q];
      continue;
    }
    real last[WIDTH];
    *(vec*)last = sum[r][q];
    for (int i = 0; i < kept - q * WIDTH; i++) to[i] = adds ? to[i] + last[i] : last[i];
  }
}

// Copies `kept` columns of b, and fills the last vector of each row with zeros.
INLINE void pack_strip(const dense_plan* p, vec* strip, const real* b, int depth, int kept, int count) {
  size_t down = p->b_down, across = p->b_across;
  for (int q = 0; q < count; q++, b += WIDTH * across) {
    int k = 0, live = lesser(WIDTH, kept - q * WIDTH);
    if (across == 1 && live == WIDTH)
      for (; k < depth; k++) strip[k * count + q] = *(const vec*)(b + k * down);
    if (down == 1)
      for (; k + WIDTH <= depth; k += WIDTH) {
        vec square[WIDTH];
        UNROLLED(i, WIDTH) square[i] = i < live ? *(const vec*)(b + i * across + k) : (vec){0};
        transpose_square(square);
        UNROLLED(i, WIDTH) strip[(k + i) * count + q] = square[i];
      }
    for (; k < depth; k++) {
      strip[k * count + q] = (vec){0};
      for (int i = 0; i < live; i++) ((real*)(strip + k * count + q))[i] = b[k * down + i * across];
    }
  }
}

INLINE void dense_strip(const dense_plan* p, real* c, const real* a, const real* b, int rows, int depth, int adds, int kept, int count) {
  const int height = count == 1 ? 8 : HEIGHT;
  vec strip[STRIP_DEPTH * BLOCK] __attribute__((aligned(VECTOR_BYTES)));
  pack_strip(p, strip, b, depth, kept, count);
#define DENSE_BLOCK(size) dense_block(p, c + i * p->c_down, a + i * p->a_down, strip, depth, adds, kept, size, count)
  int i = 0;
  for (; i + height <= rows; i += height) DENSE_BLOCK(height);
  for (; i + 2 <= rows; i += 2) DENSE_BLOCK(2);
  if (i < rows) DENSE_BLOCK(1);
#undef DENSE_BLOCK
}

FUNCTION void mirror_array(real* c, size_t down, int n) {
  for (int i = 0; i < n; i += WIDTH) {
    int j = 0;
    for (; i + WIDTH <= n && j < i; j += WIDTH) {
      vec square[WIDTH];
      UNROLLED(k, WIDTH) square[k] = *(const vec*)(c + (j + k) * down + i);
      transpose_square(square);
      UNROLLED(k, WIDTH) *(vec*)(c + (i + k) * down + j) = square[k];
    }
    for (int row = i; row < lesser(i + WIDTH, n); row++)
      for (int column = j; column < row; column++) c[row * down + column] = c[column * down + row];
  }
}

FUNCTION void multiply_in_strips(const dense_plan* p, real* c, const real* a, const real* b) {
  int panel = evenly(p->depth, STRIP_DEPTH);
  for (int from = 0; from < p->rows; from += DENSE_BAND)
    for (int k = 0; k < p->depth; k += panel)
      FOR_BLOCKS(p->is_symmetric ? from / WIDTH : 0, (p->columns + WIDTH - 1) / WIDTH, {
        int first = j * WIDTH, kept = lesser(count * WIDTH, p->columns - first);
        int rows = lesser(DENSE_BAND, (p->is_symmetric ? first + kept : p->rows) - from);
        dense_strip(p, c + from * p->c_down + first, a + from * p->a_down + k * p->a_across, b + k * p->b_down + first * p->b_across,
                    rows, lesser(panel, p->depth - k), k > 0, kept, count);
      })
}

FUNCTION void run_dense(const task* t) {
  const dense_plan* p = t->in[2];
  real* c = t->out[0];
  // Long rows meet few others as dot products, which need no copy and no padding.
  if (p->a_across == 1 && p->b_down == 1 && p->depth >= 4 * WIDTH && (p->columns <= 12 || p->rows <= 4))
    inner_products((product){t->in[0], p->a_down, p->b_across, p->rows, p->depth, p->c_down}, c, t->in[1], p->columns, p->is_symmetric);
  else multiply_in_strips(p, c, t->in[0], t->in[1]);
  if (p->is_symmetric) mirror_array(c, p->c_down, p->rows);
}
