// The logarithm and the exponential of vectors.

// |r| for a ratio (1 + r)/(1 - r) of √2.
#define SERIES_RADIUS ((real)0.1716)

// log((1 + r)/(1 - r))/r = 2 Σ r²ᵏ/(2k + 1), to rounding within SERIES_RADIUS.
INLINE vec log_ratio_over_r(vec r) {
  const int terms = REAL_BITS == 32 ? 5 : 10;
  vec square = r * r, sum = {0};
  UNROLLED(k, terms) sum = sum * square + (real)2 / (2 * (terms - 1 - k) + 1);
  return sum;
}

// For positive, normal x. Callers discard the other lanes, whose sign is dropped here so that their bits cannot overflow.
INLINE vec log_vec(vec x) {
  x = abs_vec(x);
  bits exponent = (((bits)x - (bits)SPLAT((real)M_SQRT1_2)) >> MANTISSA_BITS);
  vec mantissa = (vec)((bits)x - (exponent << MANTISSA_BITS)), r = (mantissa - 1) / (mantissa + 1);
  return __builtin_convertvector(exponent, vec) * (real)M_LN2 + r * log_ratio_over_r(r);
}

INLINE vec two_to_the(bits k) { return (vec)((bits)SPLAT((real)1) + (k << MANTISSA_BITS)); }

// eˣ = 2ᵏ eʳ, with |r| ≤ log(2)/2. It overflows, underflows and keeps NaN as the library's does.
FUNCTION vec exp_vec(vec x) {
  const real beyond = REAL_BITS == 32 ? 110 : 750, rounder = (real)1.5 * ((integer)1 << MANTISSA_BITS);
  const real ln2_head = 0x1.62ep-1, ln2_tail = 0x1.0bfbe8e7bcd5ep-15;  // k times the head is exact
  x = choose_vec(x > beyond, SPLAT(beyond), choose_vec(x < -beyond, SPLAT(-beyond), x));
  vec shifted = x * (real)M_LOG2E + rounder, k = shifted - rounder, r = x - k * ln2_head - k * ln2_tail, sum = SPLAT((real)1);
  const int terms = REAL_BITS == 32 ? 7 : 13;
  UNROLLED(i, terms) sum = 1 + sum * (r * ((real)1 / (terms - i)));
  bits whole = ((bits)shifted - (bits)SPLAT(rounder)) & (x == x), half = whole >> 1;
  return sum * two_to_the(half) * two_to_the(whole - half);
}

// sinh(x)/x = Σ x²ᵏ/(2k + 1)!, to rounding for |x| ≤ ½.
INLINE vec sinhc(vec x) {
  const int terms = REAL_BITS == 32 ? 3 : 6;
  vec square = x * x, sum = SPLAT((real)1);
  UNROLLED(i, terms) sum = 1 + sum * (square * ((real)1 / (2 * (terms - i) * (2 * (terms - i) + 1))));
  return sum;
}
