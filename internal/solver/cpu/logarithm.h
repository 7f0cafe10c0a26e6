// The logarithm of a spectrum and its divided differences: the one function that is fused into the kernel.
// It must agree with manifold's graph for log, floor and NaN included; the reference tests run on both.

// |r| for a ratio (1 + r)/(1 - r) of √2.
#define SERIES_RADIUS ((real)0.1716)

// log((1 + r)/(1 - r))/r = 2 Σ r²ᵏ/(2k + 1), to rounding within SERIES_RADIUS.
INLINE vec log_ratio_over_r(vec r) {
  const int terms = REAL_BITS == 32 ? 5 : 10;
  vec square = r * r, sum = {0};
  UNROLLED(k, terms) sum = sum * square + (real)2 / (2 * (terms - 1 - k) + 1);
  return sum;
}

// For positive, normal x.
INLINE vec log_vec(vec x) {
  bits exponent = (((bits)x - (bits)SPLAT((real)M_SQRT1_2)) >> MANTISSA_BITS);
  vec mantissa = (vec)((bits)x - (exponent << MANTISSA_BITS)), r = (mantissa - 1) / (mantissa + 1);
  return __builtin_convertvector(exponent, vec) * (real)M_LN2 + r * log_ratio_over_r(r);
}

// Returns the largest eigenvalue, or NaN when the matrix is zero, not finite, or negative beyond rounding.
INLINE elem largest_if_positive(shape s, const vec* values) {
  elem high = AT(values, 0, 0), minus_low = -high;
  for (int i = 1; i < s.n; i++) high = larger(AT(values, 0, i), high), minus_low = larger(-AT(values, 0, i), minus_low);
  return choose((high > 0) & (minus_low <= 8 * s.n * EPSILON * high), high, ELEM(NAN));
}

FUNCTION void log_spectrum(shape s, vec* logs, const vec* values) {
  vec high = SPLAT(largest_if_positive(s, values));
  for (int j = 0; j < s.width; j++) logs[j] = log_vec(max_vec(values[j], high * EPSILON)) + (high - high);
}

// m ← K ∘ m, with K_ij = (log λi - log λj)/(λi - λj). spare is two rows.
FUNCTION void weigh_by_log_slopes(shape s, vec* m, const vec* values, vec* spare) {
  vec *ratios = spare, *logs = ROW(spare, 1);  // relative to the largest, so that logs are small and subtract well
  vec inverse = SPLAT(1 / largest_if_positive(s, values));
  for (int j = 0; j < s.width; j++) {
    ratios[j] = values[j] * inverse;
    logs[j] = log_vec(max_vec(ratios[j], SPLAT(EPSILON)));
  }
  for (int i = 0; i < s.n; i++) {
    vec a = SPLAT(AT(ratios, 0, i));
    for (int j = i / PER_VEC; j < s.width; j++) {
      vec b = ratios[j], gap = a - b, sum = a + b;
      bits near = (abs_vec(gap) < sum * SERIES_RADIUS) & (a > EPSILON) & (b > EPSILON);
      vec over = 1 / choose_vec(near, sum, choose_vec(gap == 0, SPLAT((real)1), gap));
      ROW(m, i)[j] *= inverse * (over * choose_vec(near, log_ratio_over_r(gap * over), AT(logs, 0, i) - logs[j]));
    }
  }
  mirror_upper(s, m);
}
