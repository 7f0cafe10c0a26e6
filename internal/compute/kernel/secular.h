// The eigenproblem of D + ρ z zᵀ, with a root of the secular equation f(λ) = 1 + Σ ρ zᵢ²/(dᵢ − λ) in each place of a vector.

// The poles d rise strictly, and the weights ρ z² are positive. Root j lies just above pole j, at origins[j] + offsets[j]:
// measured from the nearer pole, its distance to every pole is known to full precision. Each array is a row.
typedef struct {
  int count;
  real *poles, *weights, *z, *origins, *offsets;
} secular;

#define VEC_AT(array, i) (*(vec*)((array) + (i)))

// Four or five are usual.
enum { MAX_ROOT_STEPS = 4 * REAL_BITS };

// The terms of f from the poles below and above a point, and their slopes.
typedef struct {
  vec below, above, slope_below, slope_above;
} terms;

INLINE terms evaluate(secular e, int first, vec origin, vec offset) {
  terms t = {0};
  int mixed = first + WIDTH < e.count ? first + WIDTH : e.count;
  for (int i = 0; i <= first; i++) {
    vec r = reciprocal((e.poles[i] - origin) - offset), term = e.weights[i] * r;
    t.below += term, t.slope_below += term * r;
  }
  for (int i = e.count - 1; i >= mixed; i--) {
    vec r = reciprocal((e.poles[i] - origin) - offset), term = e.weights[i] * r;
    t.above += term, t.slope_above += term * r;
  }
  for (int i = first + 1; i < mixed; i++) {
    vec r = reciprocal((e.poles[i] - origin) - offset), term = e.weights[i] * r, negative = choose_vec(r < 0, term, (vec){0});
    t.below += negative, t.slope_below += negative * r;
    t.above += term - negative, t.slope_above += (term - negative) * r;
  }
  return t;
}

// The root between 0 and gap of c − near/x + far/(gap − x).
INLINE vec root_of_model(vec c, vec near, vec far, vec gap) {
  vec sum = c * gap + near + far, root = sqrt_vec(abs_vec(sum * sum - 4 * c * near * gap));
  return choose_vec(sum > 0, 2 * near * gap, sum - root) / choose_vec(sum > 0, sum + root, 2 * c);
}

// Halves a bracket's ratio, since a root may be many orders of magnitude nearer to its pole than to the next.
INLINE vec middle_of(vec inner, vec outer) {
  return outer * choose_vec(inner == 0, SPLAT((real).125), sqrt_vec(inner / outer));
}

// Finds the roots from `first` on, by R.-C. Li's scheme ("Solving secular equations stably and efficiently", 1993): each step solves
// a model with the two poles beside the root, and changes how it shares out the other poles when it is slow. If that stalls,
// it bisects.
// The poles must be padded by a vector, starting with one at least twice as far from the last as the root can be.
INLINE int find_roots(secular e, int first) {
  vec lower = VEC_AT(e.poles, first), upper = VEC_AT(e.poles, first + 1), half = (upper - lower) * (real).5, place = places() + (real)first;
  terms t = evaluate(e, first, lower, half);
  bits from_above = (1 + t.below + t.above < 0) & (place < (real)(e.count - 1)), done = place >= (real)e.count, spreads = {0};
  vec origin = choose_vec(from_above, upper, lower), x = choose_vec(from_above, -half, half), gap = x + x;
  vec own = choose_vec(from_above, VEC_AT(e.weights, first + 1), VEC_AT(e.weights, first));
  vec inner = {0}, outer = x;  // the root is between these
  vec last = SPLAT((real)INFINITY), before_last = last;  // |f|
  for (int step = 0; step < MAX_ROOT_STEPS; step++) {
    vec f = 1 + t.below + t.above, rest = gap - x;
    done |= abs_vec(f) <= 4 * EPSILON * (1 + t.above - t.below);
    bits beyond = (f > 0) ^ from_above;
    outer = choose_vec(beyond, x, outer), inner = choose_vec(beyond, inner, x);
    bits stalls = abs_vec(f) > before_last * (real).5;
    spreads ^= abs_vec(f) > last * (real).1;
    before_last = last, last = abs_vec(f);

    vec slope_near = choose_vec(from_above, t.slope_above, t.slope_below), slope_far = choose_vec(from_above, t.slope_below, t.slope_above);
    vec over = reciprocal(x), own_slope = own * over * over;
    slope_far += choose_vec(spreads, (vec){0}, max_vec(slope_near - own_slope, (vec){0}));
    slope_near = choose_vec(spreads, slope_near, own_slope);
    vec next = root_of_model(f + slope_near * x - slope_far * rest, slope_near * x * x, slope_far * rest * rest, gap);

    vec length = choose_vec(from_above, -next, next);
    bits inside = (length > 0) & (length >= abs_vec(inner)) & (length <= abs_vec(outer));
    // The model cancels where the root is far nearer than the gap is wide. Newton's step does not, and from √ε it leaves an error of ε.
    vec newton = f * reciprocal(t.slope_below + t.slope_above);
    bits arrives = abs_vec(newton) <= ROOT_EPSILON / 4 * abs_vec(x), halves = ~done & ~arrives & (stalls | ~inside);
    if (any_vec(halves)) next = choose_vec(halves, middle_of(inner, outer), next);
    x = choose_vec(done, x, choose_vec(arrives, x - newton, next));
    done |= arrives | (abs_vec(outer - inner) <= 4 * EPSILON * abs_vec(outer));
    if (!any_vec(~done)) break;
    t = evaluate(e, first, origin, x);
  }
  VEC_AT(e.origins, first) = origin, VEC_AT(e.offsets, first) = x;
  return !any_vec(~done);
}

// Replaces z, up to a factor, by the one for which the roots are exact. That makes the eigenvectors orthogonal however
// close the roots are (Gu and Eisenstat, 1994).
INLINE void refit_z(secular e, int first) {
  vec pole = VEC_AT(e.poles, first), product = SPLAT((real)1);
  for (int j = 0; j < e.count; j++) {
    vec gap = e.poles[j] - pole;
    product *= ((e.origins[j] - pole) + e.offsets[j]) * reciprocal(choose_vec(gap == 0, SPLAT((real)1), gap));
  }
  vec size = sqrt_vec(abs_vec(product));
  VEC_AT(e.z, first) = choose_vec(VEC_AT(e.z, first) < 0, -size, size);
}

// Sets columns of m to the eigenvectors from `first` on. Their entry for pole i goes in row rows[i].
INLINE void form_vectors(shape s, vec* m, const integer* rows, secular e, int first) {
  vec origin = VEC_AT(e.origins, first), offset = VEC_AT(e.offsets, first), squares = {0};
  bits exists = places() + (real)first < (real)e.count;
  for (int i = 0; i < e.count; i++) {
    vec entry = e.z[i] * reciprocal((e.poles[i] - origin) - offset);
    ROW(m, rows[i])[first / WIDTH] = entry;
    squares += entry * entry;
  }
  vec scale = 1 / sqrt_vec(squares);
  for (int i = 0; i < e.count; i++) ROW(m, rows[i])[first / WIDTH] = choose_vec(exists, ROW(m, rows[i])[first / WIDTH] * scale, (vec){0});
}

// Returns whether every root was found.
FUNCTION int solve_secular(shape s, vec* m, const integer* rows, secular e) {
  real reach = 0;
  for (int i = 0; i < e.count; i++) reach += e.weights[i];
  VEC_AT(e.poles, e.count) = e.poles[e.count - 1] + (places() + 1) * (4 * reach + 4 * EPSILON);
  VEC_AT(e.weights, e.count) = VEC_AT(e.z, e.count) = (vec){0};
  int converged = 1;
  for (int first = 0; first < e.count; first += WIDTH) converged &= find_roots(e, first);
  for (int first = 0; first < e.count; first += WIDTH) refit_z(e, first);
  for (int first = 0; first < e.count; first += WIDTH) form_vectors(s, m, rows, e, first);
  return converged;
}
