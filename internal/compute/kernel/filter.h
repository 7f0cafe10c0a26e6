// Convolutions, as products whose right factor is a signal at several delays. With one tap they are the products of a batch.
//
// A tile is one item. The plan's n and stride are the channels of X and of Y, samples is the length of X, and item i has the
// weights i mod sets. A row of Y must be at least one vector long.

FUNCTION void run_filter(const task* t, int item) {
  const plan* p = &t->plan;
  int length = p->samples - p->taps + 1, depth = p->n * p->taps;
  const real* x = (const real*)t->in[0] + (size_t)item * p->n * p->samples;
  const real* w = (const real*)t->in[1] + (size_t)(item % p->sets) * p->stride * depth;
  multiply_arrays((product){w, depth, 1, p->stride, depth, length, p->taps}, (real*)t->out[0] + (size_t)item * p->stride * length, x, p->samples, NULL);
}

FUNCTION void run_correlate(const task* t, int item) {
  const plan* p = &t->plan;
  int length = p->samples - p->taps + 1, columns = p->n * p->taps;
  const real* x = (const real*)t->in[0] + (size_t)item * p->n * p->samples;
  const real* y = (const real*)t->in[1] + (size_t)item * p->stride * length;
  real* w = (real*)t->out[0] + (size_t)item * p->stride * columns;
  if (p->n == 1 && p->taps >= 3 * WIDTH) {  // The taps then fill a block of vectors, which spares the sums across them.
    multiply_arrays((product){y, length, 1, p->stride, length, p->taps, 1}, w, x, 1, NULL);
  } else if (p->taps > 1) {
    for (int c = 0; c < p->n; c++)
      inner_products((product){y, length, 1, p->stride, length, columns}, w + c * p->taps, x + (size_t)c * p->samples, p->taps, 0);
  } else {
    inner_products((product){y, length, length, p->stride, length, columns}, w, x, p->n, 0);
  }
}
