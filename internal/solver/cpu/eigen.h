// The symmetric eigenproblem: scaling, Householder's reduction, then implicit QL with Wilkinson's shift.
#include "tridiagonal.h"

// Two or three are usual. A test sets it lower, since no matrix is known to need so many.
#ifndef MAX_SWEEPS_PER_VALUE
#define MAX_SWEEPS_PER_VALUE 60
#endif

// Sweeps are applied together, so that a block of z is fetched once for all.
enum { QUEUED_SWEEPS = LANES_LAYOUT ? 4 : 32 };

// Sweep k rotates rows top[k] + 1 down to bottom[k]. Its cosines and sines are rows 2k and 2k + 1 of angles.
typedef struct {
  int count, top[QUEUED_SWEEPS], bottom[QUEUED_SWEEPS];
  vec* angles;
} sweeps;

INLINE void rotate_block(shape s, vec* z, const sweeps* queue, int count) {
  for (int k = 0; k < queue->count; k++) {
    int bottom = queue->bottom[k];
    vec carried[BLOCK];
    UNROLLED(q, count) carried[q] = ROW(z, queue->top[k] + 1)[q];
    const vec* angles = ROW(queue->angles, 2 * k);
    for (int i = queue->top[k]; i >= bottom; i--) {
      elem cosine = AT(angles, 0, i), sine = AT(angles, 1, i);
      UNROLLED(q, count) {
        vec above = ROW(z, i)[q];
        ROW(z, i + 1)[q] = sine * above + cosine * carried[q];
        carried[q] = cosine * above - sine * carried[q];
      }
    }
    UNROLLED(q, count) ROW(z, bottom)[q] = carried[q];
  }
}

FUNCTION void rotate(shape s, vec* z, sweeps* queue) {
  if (z) FOR_BLOCKS(0, s.width, rotate_block(s, z + j, queue, count))
  queue->count = 0;
}

// Marks in live the off-diagonals that still tie d[bottom] to its block. Returns the last, or bottom - 1.
INLINE int find_block(int n, const elem* d, const elem* e, int bottom, flag* live) {
  flag open = ELEM(0) == 0;
  for (int i = bottom;; i++) {
    if (i == n - 1) open = ELEM(0) != 0;
    else open &= absolute(e[i]) > EPSILON / 2 * (absolute(d[i]) + absolute(d[i + 1])) + EPSILON * EPSILON;
    if (LANES_LAYOUT) live[i] = open;
    if (!any(open)) return i - 1;
  }
}

#if LANES_LAYOUT
#define LIVE(i) live[i]
#else
#define LIVE(i) ((i) <= top)
#endif

// One QL step. Lanes have blocks of their own, and each joins the chase at its block's end.
// Each rotation waits for the last, so the recurrence is arranged to wait for a division alone, not for a root too.
INLINE void chase(elem* d, elem* e, int top, int bottom, const flag* live, elem* cosines, elem* sines) {
  const elem zero = ELEM(0), one = ELEM(1);
  elem half_gap = (d[bottom + 1] - d[bottom]) * (real).5, coupling = e[bottom] * e[bottom];
  elem radius = square_root(half_gap * half_gap + coupling);
  elem shift = d[bottom] - coupling / (half_gap + choose(half_gap < 0, -radius, radius));
  elem sine = one, sine_squared = one, cosine = one, moved = zero, g = d[top + 1] - shift;
  for (int i = top; i >= bottom; i--) {
    flag on = LIVE(i);
    elem f = sine * e[i], b = cosine * e[i], square = g * g + sine_squared * (e[i] * e[i]);
    flag turns = on & (square > NEGLIGIBLE_SQUARE * EPSILON);
    elem reciprocal = 1 / square, norm = square_root(square), lower = d[i + 1] - moved;
    elem f_over = f * reciprocal, g_over = g * reciprocal, t = (d[i] - lower) * f + 2 * b * g;
    e[i + 1] = choose(on, choose(LIVE(i + 1) & turns, norm, zero), e[i + 1]);
    elem idle = choose(on, zero, one);  // a lane that has yet to join starts with a sine of 1
    sine = choose(turns, f_over * norm, idle);
    sine_squared = choose(turns, f_over * f, idle);
    cosines[i] = cosine = choose(turns, g_over * norm, one);
    sines[i] = sine - idle;
    moved = choose(turns, f_over * t, zero);
    d[i + 1] = lower + moved;
    g = choose(turns, g_over * t - b, choose(on, b, d[i] - shift));
  }
  d[bottom] -= moved;
  e[bottom] = choose(LIVE(bottom), g, e[bottom]);
}

// Scales a by a power of two, which is exact, to a norm near 1, and returns the factor that undoes it.
// A matrix that is not finite becomes zero, with the factor NaN, so that it holds up no other lane.
INLINE elem normalise(shape s, vec* a) {
  const real headroom = 0x1p-12;  // keeps a sum of the largest numbers finite
  vec total = {0};
  for (int i = 0; i < s.n; i++) {
    vec row = {0};
    for (int j = 0; j < s.width; j++) row += abs_vec(ROW(a, i)[j]) * headroom;
    total += row;
  }
  vec size = SPLAT(sum_of(total));
  bits finite = size - size == 0;
  vec power = (vec)((bits)(size * ((real)1 / headroom / s.n / s.n)) & (bits)SPLAT((real)INFINITY));
  power = choose_vec(power > 0, power, SPLAT((real)1));
  vec inverse = 1 / power;
  for (int i = 0; i < s.n; i++)
    for (int j = 0; j < s.width; j++) ROW(a, i)[j] = choose_vec(finite, ROW(a, i)[j] * inverse, (vec){0});
  power = choose_vec(finite, power, SPLAT((real)NAN));
  return *(elem*)&power;
}

// Sets one row of values, in no order, and the rows of z to the eigenvectors, unless z is null. Destroys a.
// A matrix whose iteration does not converge gets NaN for its values.
FUNCTION void decompose(shape s, vec* a, vec* values, vec* z, vec* spare_rows) {
  elem *d = (elem*)values, *e = (elem*)spare_rows, *beta = (elem*)ROW(spare_rows, 1);
  flag* live = (flag*)ROW(spare_rows, 2);
  sweeps queue = {.angles = ROW(spare_rows, 3)};
  clear(s, values, 1);
  elem scale = normalise(s, a);
  tridiagonalise(s, a, d, e, beta, queue.angles);
  if (z) form_basis(s, z, a, beta);
  for (int bottom = 0; bottom < s.n - 1; bottom++)
    for (int sweep = 0;; sweep++) {
      int top = find_block(s.n, d, e, bottom, live), k = queue.count;
      if (top < bottom) break;
      if (sweep == MAX_SWEEPS_PER_VALUE) {
        scale = choose(LIVE(bottom), ELEM(NAN), scale);
        break;
      }
      chase(d, e, top, bottom, live, (elem*)ROW(queue.angles, 2 * k), (elem*)ROW(queue.angles, 2 * k + 1));
      queue.top[k] = top, queue.bottom[k] = bottom;
      if (++queue.count == QUEUED_SWEEPS) rotate(s, z, &queue);
    }
  rotate(s, z, &queue);
  for (int j = 0; j < s.width; j++) values[j] *= scale;
}
