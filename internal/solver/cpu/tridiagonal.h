// Householder's reduction of a symmetric matrix: a = Q T Qᵀ, with T's diagonal in d and its off-diagonal in e.

// Squares below this are treated as zero. Matrices are scaled to norm 1 first.
#define NEGLIGIBLE_SQUARE (EPSILON * EPSILON * EPSILON * EPSILON)

// Turns row k into the vector v of the reflection I - beta v vᵀ that clears it past column k + 1.
INLINE void make_reflector(shape s, vec* a, int k, elem* d, elem* e, elem* beta) {
  vec* v = ROW(a, k);
  int from = (k + 1) / PER_VEC;
  elem head = AT(a, k, k + 1);
  d[k] = AT(a, k, k);
  for (int j = from * PER_VEC; j <= k + 1; j++) AT(a, k, j) = ELEM(0);
  elem tail = dot(v, v, from, s.width), square = tail + head * head;
  flag needed = tail > NEGLIGIBLE_SQUARE;
  elem norm = square_root(square);
  e[k] = choose(needed, choose(head > 0, -norm, norm), head);
  AT(a, k, k + 1) = head - e[k];
  beta[k] = choose(needed, 1 / (square - e[k] * head), ELEM(0));
}

// Subtracts v wᵀ + w vᵀ from the rows from `first` on, and in the same pass sets product = nextᵀ a.
INLINE void update_block(shape s, vec* a, int first, const vec* v, const vec* w, const vec* next, vec* product, int j,
                         int count) {
  vec vj[BLOCK], wj[BLOCK], sum[BLOCK];
  UNROLLED(q, count) vj[q] = v[j + q], wj[q] = w[j + q], sum[q] = (vec){0};
  for (int i = first; i < s.n; i++) {
    elem vi = AT(v, 0, i), wi = AT(w, 0, i), weight = AT(next, 0, i);
    vec* row = ROW(a, i) + j;
    UNROLLED(q, count) {
      vec updated = row[q] - vi * wj[q] - wi * vj[q];
      row[q] = updated;
      sum[q] += weight * updated;
    }
  }
  UNROLLED(q, count) product[j + q] = sum[q];
}

// Leaves reflector k in row k of a. spare is two rows.
FUNCTION void tridiagonalise(shape s, vec* a, elem* d, elem* e, elem* beta, vec* spare) {
  vec *w = spare, *product = ROW(spare, 1);
  const vec* v = w;  // the update that is still to be applied; none at first
  clear(s, w, 1);
  for (int k = 0; k < s.n; k++) {
    vec* next = ROW(a, k);
    elem vk = AT(v, 0, k), wk = AT(w, 0, k);
    for (int j = k / PER_VEC; j < s.width; j++) next[j] -= vk * w[j] + wk * v[j];
    if (k == s.n - 1) break;
    make_reflector(s, a, k, d, e, beta);
    int from = (k + 1) / PER_VEC;
    FOR_BLOCKS(from, s.width, update_block(s, a, k + 1, v, w, next, product, j, count))
    elem along = dot(product, next, from, s.width) * beta[k] * (real).5;
    for (int j = from; j < s.width; j++) w[j] = beta[k] * (product[j] - along * next[j]);
    v = next;
  }
  d[s.n - 1] = AT(a, s.n - 1, s.n - 1);
  e[s.n - 1] = ELEM(0);
}

// Applies every reflector that reaches a block of q's columns, which stays in cache meanwhile.
INLINE void reflect_block(shape s, vec* q, const vec* reflectors, const elem* beta, int j, int count) {
  int last = (j + count) * PER_VEC - 2;
  for (int k = last < s.n - 3 ? last : s.n - 3; k >= 0; k--) {
    const elem* v = (const elem*)ROW(reflectors, k);
    vec sum[BLOCK];
    UNROLLED(c, count) sum[c] = (vec){0};
    for (int i = k + 1; i < s.n; i++) UNROLLED(c, count) sum[c] += v[i] * ROW(q, i)[j + c];
    UNROLLED(c, count) sum[c] *= beta[k];
    for (int i = k + 1; i < s.n; i++) {
      elem vi = v[i];
      UNROLLED(c, count) ROW(q, i)[j + c] -= vi * sum[c];
    }
  }
}

// z = Qᵀ.
FUNCTION void form_basis(shape s, vec* z, const vec* reflectors, const elem* beta) {
  clear(s, z, s.n);
  for (int i = 0; i < s.n; i++) AT(z, i, i) = ELEM(1);
  FOR_BLOCKS(0, s.width, reflect_block(s, z, reflectors, beta, j, count))
  transpose(s, z);
}
