// Cuppen's divide and conquer for a tridiagonal matrix, in the rows layout. It does in products and in whole vectors what QL
// does a rotation at a time. The eigenvectors of a part are columns, and lie at the start of that part's own rows.
#include "secular.h"

// Parts up to this size go to QL.
enum { LARGEST_LEAF = 12 };

// Lists take two rows each, as some are padded by a vector.
enum { MERGE_ROWS = 2 * 11 };
_Static_assert(MERGE_ROWS + 3 <= SCRATCH_ROWS, "a merge needs more scratch");

// A merge is D + ρ z zᵀ, where D has the eigenvalues of two halves and z the ends of their eigenvectors.
typedef struct {
  int size, turns;
  real *d, *z, rho;
  integer* order;  // of d, rising
  // The part that needs solving has the entries that `places` starts with. It ends with those that are eigenvalues as they stand.
  secular rest;
  integer* places;
  // A turn rotates two entries of equal d, so that one has no z.
  integer (*turned)[2];
  real* cosines_and_sines;
} merge;

INLINE void sort_places(const merge* m) {
  for (int first = 0; first < m->size; first += WIDTH) {
    vec own = VEC_AT(m->d, first), place = places() + (real)first;
    bits rank = {0};  // a comparison that holds is −1
    int j = 0;
    for (; j < first; j++) rank -= m->d[j] <= own;
    for (; j < m->size && j < first + WIDTH; j++) rank -= (m->d[j] < own) | ((m->d[j] == own) & ((real)j < place));
    for (; j < m->size; j++) rank -= m->d[j] < own;
    for (int k = 0; k < WIDTH && first + k < m->size; k++) m->order[rank[k]] = first + k;
  }
}

INLINE void turn(merge* m, int from, int to) {
  real norm = SCALAR_SQRT(m->z[from] * m->z[from] + m->z[to] * m->z[to]), cosine = m->z[to] / norm, sine = -m->z[from] / norm;
  real moved = (m->d[to] - m->d[from]) * sine * sine;
  m->d[from] += moved, m->d[to] -= moved, m->z[to] = norm;
  m->turned[m->turns][0] = from, m->turned[m->turns][1] = to;
  m->cosines_and_sines[2 * m->turns] = cosine, m->cosines_and_sines[2 * m->turns + 1] = sine;
  m->turns++;
}

// Sets aside the entries whose z is negligible, or can be made so by a turn. The merge has a norm of about 1.
INLINE void deflate(merge* m) {
  const real tolerance = 2 * EPSILON, *d = m->d, *z = m->z;
  int kept = 0, aside = m->size;
  for (int k = 0; k < m->size; k++) {
    int i = m->order[k], last = kept ? m->places[kept - 1] : 0;
    if (m->rho * absolute(z[i]) <= tolerance) {
      m->places[--aside] = i;
      continue;
    }
    if (kept && absolute((d[i] - d[last]) * z[i] * z[last]) <= tolerance * (z[i] * z[i] + z[last] * z[last])) {
      turn(m, last, i);
      m->places[--aside] = last, kept--;
    }
    m->places[kept++] = i;
  }
  m->rest.count = kept;
  for (int k = 0; k < kept; k++) {
    int i = m->places[k];
    m->rest.poles[k] = d[i], m->rest.z[k] = z[i], m->rest.weights[k] = m->rho * z[i] * z[i];
  }
}

// Sets mix to the merge's eigenvectors and values to its eigenvalues, and returns whether all were found.
INLINE int solve_merge(shape s, merge* m, real* values, vec* mix) {
  sort_places(m);
  deflate(m);
  int kept = m->rest.count, converged = !kept || solve_secular(s, mix, m->places, m->rest);
  for (int k = 0; k < m->size; k++) {
    int i = m->places[k];
    for (int j = k < kept ? VECTORS(kept) : 0; j < s.width; j++) ROW(mix, i)[j] = (vec){0};
    if (k >= kept) AT(mix, i, k) = 1;
    values[k] = k < kept ? m->rest.origins[k] + m->rest.offsets[k] : m->d[i];
  }
  for (int k = m->turns - 1; k >= 0; k--)
    rotate_rows(s, ROW(mix, m->turned[k][0]), ROW(mix, m->turned[k][1]), m->cosines_and_sines[2 * k], m->cosines_and_sines[2 * k + 1]);
  return converged;
}

// Joins two solved halves that `coupling` tied, the first of which has `half` rows. spare is MERGE_ROWS rows.
FUNCTION int join(shape s, int half, real coupling, real* d, vec* vectors, const vec* halves, vec* mix, vec* spare) {
#define LIST(k) ((void*)ROW(spare, 2 * (k)))
  merge m = {s.n, 0, LIST(0), LIST(1), 0, LIST(2), {0, LIST(3), LIST(4), LIST(5), LIST(6), LIST(7)}, LIST(8), LIST(9), LIST(10)};
#undef LIST
  real norm = larger(absolute(coupling), EPSILON * EPSILON);
  for (int i = 0; i < s.n; i++) norm = larger(norm, absolute(d[i]));
  norm = power_of_two_below(SPLAT(norm))[0];
  real inverse = 1 / norm, sign = coupling < 0 ? -1 : 1;
  VEC_AT(m.d, (s.width - 1) * WIDTH) = (vec){0};
  for (int i = 0; i < s.n; i++) m.d[i] = d[i] * inverse, m.z[i] = i < half ? AT(halves, half - 1, i) : sign * AT(halves, half, i - half);
  m.rho = absolute(coupling) * inverse;
  int converged = solve_merge(s, &m, d, mix);
  for (int i = 0; i < s.n; i++) d[i] *= norm;
  multiply_part(s, vectors, plain(s, halves), mix, half, half, SET);
  multiply_part(s, ROW(vectors, half), plain(s, ROW(halves, half)), ROW(mix, half), s.n - half, s.n - half, SET);
  return converged;
}

// Leaves the eigenvalues in d and the eigenvectors in the columns of `vectors`, and returns whether it converged.
// `other` and mix are spare matrices.
FUNCTION int divide_and_conquer(shape s, real* d, real* e, vec* vectors, vec* other, vec* mix, vec* spare) {
  if (s.n <= LARGEST_LEAF) {
    set_identity(s, vectors);
    int converged = iterate_ql(s, d, e, vectors, spare);
    transpose(s, vectors);
    return converged;
  }
  int half = s.n / 2, rest = s.n - half;
  real coupling = e[half - 1];
  d[half - 1] -= absolute(coupling), d[half] -= absolute(coupling);
  return divide_and_conquer((shape){half, VECTORS(half), s.stride}, d, e, other, vectors, mix, spare) &&
         divide_and_conquer((shape){rest, VECTORS(rest), s.stride}, d + half, e + half, ROW(other, half), ROW(vectors, half), mix, spare) &&
         join(s, half, coupling, d, vectors, other, mix, spare);
}
