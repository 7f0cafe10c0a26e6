// Products of a tall matrix with a small one, straight from XLA's arrays. XLA's own use no more than SSE2 in float64.

// c[rows × columns] = Σ a(row, k) · b[k × columns] over depth, where a(row, k) is a[row · down + k · across].
typedef struct {
  const real* a;
  size_t down, across;
  int rows, depth, columns;
} product;

// Fills `height` rows of `count` vectors, of which only `kept` numbers in the last are stored.
INLINE void product_block(product p, real* c, const real* a, const real* b, size_t b_stride, int height, int count, int kept) {
  vec sum[8][BLOCK];
  UNROLLED(r, height) UNROLLED(q, count) sum[r][q] = (vec){0};
  for (int k = 0; k < p.depth; k++, a += p.across, b += b_stride) UNROLLED(r, height) {
      real factor = a[r * p.down];
      UNROLLED(q, count) sum[r][q] += factor * ((const vec*)b)[q];
    }
  UNROLLED(r, height) UNROLLED(q, count) {
    real* to = c + (size_t)r * p.columns + q * WIDTH;
    if (kept == WIDTH || q < count - 1) *(vec*)to = sum[r][q];
    else UNROLLED(i, WIDTH) if (i < kept) to[i] = sum[r][q][i];
  }
}

INLINE void product_strip(product p, real* c, const real* b, size_t b_stride, int count, int kept) {
  const int height = count == 1 ? 8 : 4;  // enough sums in flight to keep the multipliers busy
  int i = 0;
  for (; i + height <= p.rows; i += height) product_block(p, c + (size_t)i * p.columns, p.a + i * p.down, b, b_stride, height, count, kept);
  for (; i + 2 <= p.rows; i += 2) product_block(p, c + (size_t)i * p.columns, p.a + i * p.down, b, b_stride, 2, count, kept);
  if (i < p.rows) product_block(p, c + (size_t)i * p.columns, p.a + i * p.down, b, b_stride, 1, count, kept);
}

// b's rows are b_stride apart, and may be read to the end of their last vector.
FUNCTION void multiply_arrays(product p, real* c, const real* b, size_t b_stride) {
  int width = (p.columns + WIDTH - 1) / WIDTH, last = p.columns - (width - 1) * WIDTH;
  FOR_BLOCKS(0, width, product_strip(p, c + j * WIDTH, b + j * WIDTH, b_stride, count, j + count < width ? WIDTH : last))
}

// The plan's batch, n and stride are the tall matrix's rows, its columns, and the other operand's columns.
FUNCTION void run_product(const task* t, int index, void* scratch) {
  const plan* p = &t->plan;
  size_t first = (size_t)index * p->lanes, padded = (p->stride + WIDTH - 1) / WIDTH * WIDTH;
  int live = p->batch - first < p->lanes ? p->batch - first : p->lanes;
  const real *a = (const real*)t->in[0] + first * p->n, *b = t->in[1];
  if (p->operation == TIMES) {
    multiply_arrays((product){a, p->n, 1, live, p->n, p->stride}, (real*)t->out[0] + first * p->stride, b, padded);
    return;
  }
  b += first * p->stride;
  if (padded > p->stride && (p->batch - first - live) * p->stride < WIDTH) {  // the last vector would reach past the array
    memset((real*)scratch + (size_t)live * p->stride, 0, sizeof(vec));
    b = memcpy(scratch, b, sizeof(real) * live * p->stride);
  }
  multiply_arrays((product){a, 1, p->n, p->n, live, p->stride}, (real*)t->out[0] + (size_t)index * p->n * p->stride, b, p->stride);
}
