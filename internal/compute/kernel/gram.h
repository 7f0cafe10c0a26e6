// The products of signals with themselves. A tile is one item, whose n rows are first copied to scratch, where they are aligned.
//
// X is (batch/sets, n, sets, samples), so the rows of `sets` items take turns.

INLINE size_t row_start(const plan* p, int item, int row) {
  return (((size_t)(item / p->sets) * p->n + row) * p->sets + item % p->sets) * p->samples;
}

// Measuring from a row's first number makes a constant row exactly zero, which the rounding of its mean would not.
FUNCTION void load_signals(shape s, vec* z, const task* t, int item) {
  const plan* p = &t->plan;
  int last = s.width - 1;
  bits is_sample = places() < (real)(p->samples - last * WIDTH);
  for (int i = 0; i < p->n; i++) {
    const real* from = (const real*)t->in[0] + row_start(p, item, i);
    vec *row = ROW(z, i), total = {0}, first = SPLAT(p->centred ? from[0] : 0);
    row[last] = first;
    memcpy(row + last, from + last * WIDTH, sizeof(real) * (p->samples - last * WIDTH));
    for (int j = 0; j < last; j++) total += row[j] = ((const vec*)from)[j] - first;
    total += row[last] -= first;
    if (!p->centred) continue;
    real mean = sum_of_places(total) / p->samples;
    for (int j = 0; j < last; j++) row[j] -= mean;
    row[last] = choose_vec(is_sample, row[last] - mean, (vec){0});
  }
}

FUNCTION void run_gram(const task* t, int item, vec* z) {
  const plan* p = &t->plan;
  shape s = {p->n, (p->samples + WIDTH - 1) / WIDTH, p->stride};
  size_t n = p->n, apart = (size_t)s.stride * WIDTH;
  load_signals(s, z, t, item);
  if (p->operation == GRAM) {
    real* c = (real*)t->out[0] + item * n * n;
    inner_products((product){(real*)z, apart, apart, n, s.width * WIDTH, n}, c, (real*)z, n, 1);
    for (size_t i = 0; i < n; i++)
      for (size_t j = 0; j < i; j++) c[i * n + j] = c[j * n + i];
    return;
  }
  const real* g = (const real*)t->in[1] + item * n * n;
  vec* result = ROW(z, n);
  real* both = (real*)ROW(result, n);
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < n; j++) both[i * n + j] = g[i * n + j] + g[j * n + i];
  multiply_part(s, result, (factor){both, n, 1}, z, n, n, SET);
  for (size_t i = 0; i < n; i++) memcpy((real*)t->out[0] + row_start(p, item, i), ROW(result, i), sizeof(real) * p->samples);
}
