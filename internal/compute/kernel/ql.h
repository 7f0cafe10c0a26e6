// Implicit QL with Wilkinson's shift, on the tridiagonal matrix with the diagonal d and the off-diagonal e.

// Two or three are usual. A test sets it lower, since no matrix is known to need so many.
#ifndef MAX_SWEEPS_PER_VALUE
#define MAX_SWEEPS_PER_VALUE 30
#endif

// A sweep rotates rows top + 1 down to bottom. Each lane has a block of its own within those, so none waits for another to converge.
typedef struct {
  int bottom, top;
  flag* live;  // whether an off-diagonal is in the lane's block
  elem shift;
} sweep;

// Finds each lane's first block from the last bottom on. top is less than bottom when all is diagonal.
INLINE void find_blocks(int n, const elem* d, elem* e, sweep* next) {
  flag waiting = ELEM(0) == 0, open = NOT(waiting);
  elem corner = ELEM(0), beside = ELEM(0), coupling = ELEM(1);
  int i = next->bottom;
  next->top = -1;
  for (; i < n - 1 && any(waiting | open); i++) {
    flag coupled = absolute(e[i]) > EPSILON / 2 * (absolute(d[i]) + absolute(d[i + 1])) + EPSILON * EPSILON, starts = waiting & coupled;
    e[i] = choose(coupled, e[i], ELEM(0));
    corner = choose(starts, d[i], corner), beside = choose(starts, d[i + 1], beside), coupling = choose(starts, e[i], coupling);
    next->live[i] = open = starts | (open & coupled);
    waiting &= NOT(starts);
    if (any(open)) next->top = i;
    else if (next->top < 0) next->bottom = i + 1;
  }
  next->live[i] = ELEM(0) != 0;
  elem half_gap = (beside - corner) * (real).5, radius = square_root(half_gap * half_gap + coupling * coupling);
  next->shift = corner - coupling * coupling / (half_gap + choose(half_gap < 0, -radius, radius));
}

INLINE void rotate_rows(shape s, vec* restrict upper, vec* restrict lower, elem cosine, elem sine) {
#pragma GCC unroll 4
  for (int j = 0; j < s.width; j++) {
    vec a = upper[j], b = lower[j];
    lower[j] = sine * a + cosine * b;
    upper[j] = cosine * a - sine * b;
  }
}

// Each rotation waits for the last. So the recurrence is arranged to wait for a division alone, not for a root too,
// and z is rotated meanwhile.
INLINE void chase(shape s, elem* d, elem* e, vec* z, sweep w) {
  const elem zero = ELEM(0), one = ELEM(1);
  elem sine = one, sine_squared = one, cosine = one, moved = zero, g = d[w.top + 1] - w.shift;
  elem last_cosine = one, last_sine = zero;
  flag was_on = zero != 0;
  for (int i = w.top; i >= w.bottom; i--) {
    flag on = w.live[i];
    if (!LANES_LAYOUT) on = zero == 0;  // which the compiler can then see
    elem f = sine * e[i], b = cosine * e[i], square = g * g + sine_squared * (e[i] * e[i]);
    flag turns = on & (square > NEGLIGIBLE_SQUARE / 1024);  // where a term that float32 flushes to zero is below rounding
    roots of = roots_of(square);
    if (z && i < w.top) rotate_rows(s, ROW(z, i + 1), ROW(z, i + 2), last_cosine, last_sine);
    elem lower = d[i + 1] - moved, t = (d[i] - lower) * f + 2 * b * g;
    elem f_over = f * of.over;  // first, as the product of three small numbers could underflow
    e[i + 1] = choose(was_on, choose(on, choose(turns, of.root, zero), g), e[i + 1]);
    elem idle = choose(on, zero, one);  // a lane that has yet to join starts with a sine of 1
    sine = choose(turns, f * of.over_root, idle);
    sine_squared = choose(turns, f_over * f, idle);
    last_cosine = cosine = choose(turns, g * of.over_root, one);
    last_sine = sine - idle;
    moved = choose(turns, f_over * t, zero);
    d[i + 1] = lower + moved;
    g = choose(turns, g * of.over * t - b, choose(on, b, d[i] - w.shift));
    was_on = on;
  }
  if (z) rotate_rows(s, ROW(z, w.bottom), ROW(z, w.bottom + 1), last_cosine, last_sine);
  d[w.bottom] -= moved;
  e[w.bottom] = choose(was_on, g, e[w.bottom]);
}

// Leaves the eigenvalues in d, and rotates the rows of z alike unless it is null. Returns whether it converged. spare is one row.
FUNCTION flag iterate_ql(shape s, elem* d, elem* e, vec* z, vec* spare) {
  sweep next = {.live = (flag*)spare};
  flag converged = ELEM(0) == 0;
  for (int sweeps = 0; sweeps < MAX_SWEEPS_PER_VALUE * s.n; sweeps++) {
    find_blocks(s.n, d, e, &next);
    if (next.top < next.bottom) return converged;
    chase(s, d, e, z, next);
  }
  for (int i = next.bottom; i <= next.top; i++) converged &= NOT(next.live[i]);
  return converged;
}
