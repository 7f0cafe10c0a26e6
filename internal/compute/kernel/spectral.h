// The functions of a spectrum that are fused into the kernel, with their divided differences K. They must agree with manifold's
// graphs, floor and NaN included; the reference tests run on both.
#include "elementary.h"

// A task's function, with its two numbers.
typedef struct {
  int kind;
  real exponent, factor;
} function;

// Returns the largest eigenvalue, or NaN when the matrix is zero, not finite, or negative beyond rounding.
INLINE elem largest_if_positive(shape s, const vec* values) {
  elem high = AT(values, 0, 0), minus_low = -high;
  for (int i = 1; i < s.n; i++) high = larger(AT(values, 0, i), high), minus_low = larger(-AT(values, 0, i), minus_low);
  return choose((high > 0) & (minus_low <= (8 * s.n * EPSILON + ROOT_EPSILON) * high), high, ELEM(NAN));
}

// The logarithm's factor, unless it is 0, is a threshold that the eigenvalues are raised to first. Only NaN then has no logarithm.
INLINE elem largest_for(shape s, function f, const vec* values) {
  if (f.kind != LOGARITHM || f.factor == 0) return largest_if_positive(s, values);
  elem high = ELEM(f.factor);
  for (int i = 0; i < s.n; i++) high = larger(AT(values, 0, i), high);
  return high + (AT(values, 0, 0) - AT(values, 0, 0));
}

// The library's power. Taken of the largest eigenvalue, it leaves the others only the error of a small logarithm.
INLINE vec power_of(elem base, real exponent) {
  for (int lane = 0; lane < LANES; lane++) ((real*)&base)[lane] = pow(((real*)&base)[lane], exponent);
  return SPLAT(base);
}

// Sets a row to f(λ).
FUNCTION void map_spectrum(shape s, function f, vec* mapped, const vec* values) {
  if (f.kind == EXPONENTIAL) {
    for (int j = 0; j < s.width; j++) mapped[j] = exp_vec(values[j] * f.exponent);
    return;
  }
  elem high = largest_for(s, f, values);
  if (f.kind == LOGARITHM) {
    vec lowest = max_vec(SPLAT(high * EPSILON), SPLAT(f.factor));
    for (int j = 0; j < s.width; j++) mapped[j] = log_vec(max_vec(values[j], lowest)) + (high - high);
    return;
  }
  vec highest = f.factor * power_of(high, f.exponent) + (high - high);
  for (int j = 0; j < s.width; j++) mapped[j] = highest * exp_vec(f.exponent * log_vec(max_vec(values[j] / high, SPLAT(EPSILON))));
}

// Weighs m from the diagonal on by scale · (log a - log b)/(a - b), for each pair of ratios to the largest eigenvalue.
INLINE void weigh_by_log_slopes(shape s, vec* m, const vec* ratios, const vec* logs, vec lowest, vec scale) {
  for (int i = 0; i < s.n; i++) {
    vec a = SPLAT(AT(ratios, 0, i));
    for (int j = i / PER_VEC; j < s.width; j++) {
      vec b = ratios[j], gap = a - b, sum = a + b;
      bits near = (abs_vec(gap) < sum * SERIES_RADIUS) & (a > lowest) & (b > lowest), floored = (a <= lowest) & (b <= lowest);
      vec over = reciprocal(choose_vec(near, sum, choose_vec(floored, SPLAT((real)1), gap)));
      ROW(m, i)[j] *= scale * (over * choose_vec(near, log_ratio_over_r(gap * over), AT(logs, 0, i) - logs[j]));
    }
  }
}

// The same by scale · (eᵃ - eᵇ)/(a - b), for each pair of t x. That is e^(a/2) e^(b/2) sinhc((a - b)/2). spare is one row.
INLINE void weigh_by_exp_slopes(shape s, vec* m, const vec* x, real t, real scale, vec* spare) {
  vec* roots = spare;
  for (int j = 0; j < s.width; j++) roots[j] = exp_vec(x[j] * (t * (real).5));
  for (int i = 0; i < s.n; i++) {
    vec a = SPLAT(AT(roots, 0, i));
    for (int j = i / PER_VEC; j < s.width; j++) {
      vec b = roots[j], gap = (AT(x, 0, i) - x[j]) * t;
      vec slope = choose_vec(abs_vec(gap) < 1, a * b * sinhc(gap * (real).5), (a - b) * (a + b) * reciprocal(gap));
      ROW(m, i)[j] *= scale * slope;
    }
  }
}

// m ← K ∘ m, for symmetric m. A power is the exponential of a logarithm, so its slopes are the product of theirs. spare is three rows.
FUNCTION void weigh_by_slopes(shape s, function f, vec* m, const vec* values, vec* spare) {
  if (f.kind == EXPONENTIAL) {
    weigh_by_exp_slopes(s, m, values, f.exponent, f.exponent, spare);
  } else {
    vec *ratios = ROW(spare, 1), *logs = ROW(spare, 2);  // relative to the largest, so that logs are small and subtract well
    elem high = largest_for(s, f, values);
    vec inverse = SPLAT(1 / high), lowest = max_vec(inverse * (f.kind == LOGARITHM ? f.factor : 0), SPLAT(EPSILON));
    for (int j = 0; j < s.width; j++) {
      ratios[j] = values[j] * inverse;
      logs[j] = log_vec(max_vec(ratios[j], lowest));
    }
    if (f.kind == POWER) inverse *= power_of(high, f.exponent);
    weigh_by_log_slopes(s, m, ratios, logs, lowest, inverse);
    if (f.kind == POWER) weigh_by_exp_slopes(s, m, logs, f.exponent, f.factor * f.exponent, spare);
  }
  mirror_upper(s, m);
}
