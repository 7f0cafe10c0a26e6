// One block per symmetric matrix: a Cholesky factor in shared memory, then one-sided Jacobi on its rows,
// which end as the eigenvectors times the roots of the eigenvalues. A matrix with no factor is shifted first.
//
// Compiled under its own NAME for each REAL (float, double) and SIZE (32, 64, 128). It is plain C but for CUDA's
// built-ins, and every thread meets every barrier, so that tools/emulate.c can run it on a CPU.

#define HELD 8              // entries of a row that a thread holds in registers
#define TEAM (SIZE / HELD)  // threads that share a pair of rows
#define MAX_SWEEPS 30
#define EPSILON ((REAL)(sizeof(REAL) == 4 ? 1.1920929e-7 : 2.220446049250313e-16))

#ifndef ENTRY
#define ENTRY extern "C" __global__ __launch_bounds__(TEAM * SIZE / 2)
#endif

extern __shared__ __align__(16) unsigned char shared_bytes[];

#define A(r, c) ((REAL*)shared_bytes)[(r) * (n | 1) + (c)]  // an odd stride avoids bank conflicts
#define TEAM_ID ((int)threadIdx.x / TEAM)
#define TEAMS ((int)blockDim.x / TEAM)
#define FOR_COLUMNS(c, from) for (int c = (from) + (int)threadIdx.x % TEAM; c < n; c += TEAM)

static __device__ REAL team_sum(REAL value) {
#pragma unroll
  for (int offset = TEAM / 2; offset; offset /= 2) value += __shfl_xor_sync(~0u, value, offset);
  return value;
}

// The largest absolute row sum, which bounds the eigenvalues. NaN if an entry is not finite.
static __device__ REAL spectral_bound(const REAL* x, int n) {
  for (int first = 0; first < n; first += TEAMS) {
    int r = first + TEAM_ID;
    REAL sum = 0;
    if (r < n) FOR_COLUMNS(c, 0) sum += fabs(x[r * n + c]);
    sum = team_sum(sum);
    if (r < n && threadIdx.x % TEAM == 0) A(0, r) = sum;
  }
  __syncthreads();
  REAL bound = 0, poison = 0;
  for (int r = 0; r < n; r++) bound = A(0, r) > bound ? A(0, r) : bound, poison += A(0, r) * 0;
  __syncthreads();
  return bound + poison;
}

// Sets A to the upper Cholesky factor of x / bound + shift I. Returns 0, to all threads, if there is none.
static __device__ int factorise(const REAL* x, int n, REAL bound, REAL shift) {
  int usable = bound > 0;
  for (int r = TEAM_ID; r < n + n % 2; r += TEAMS)
    FOR_COLUMNS(c, 0) A(r, c) = (usable && c >= r ? x[r * n + c] / bound : 0) + (c == r ? shift : 0);
  __syncthreads();
  int failed = 0;
  for (int k = 0; k < n; k++) {
    failed |= !(A(k, k) > EPSILON * EPSILON);
    for (int r = k + 1 + TEAM_ID; r < n; r += TEAMS) {
      REAL factor = A(k, r) / A(k, k);
      FOR_COLUMNS(c, r) A(r, c) -= factor * A(k, c);
    }
    __syncthreads();
  }
  for (int first = 0; first < n; first += TEAMS) {
    int r = first + TEAM_ID;
    REAL scale = r < n ? 1 / sqrt(A(r, r)) : 0;
    __syncwarp();
    if (r < n) FOR_COLUMNS(c, r) A(r, c) *= scale;
  }
  return !__syncthreads_or(failed);
}

// Makes rows p and q orthogonal. Returns whether they were far enough from it to call for another sweep.
static __device__ int rotate(int n, int p, int q, int has_pair) {
  REAL x[HELD], y[HELD], xx = 0, yy = 0, xy = 0;
#pragma unroll
  for (int e = 0; e < HELD; e++) {
    int c = threadIdx.x % TEAM + e * TEAM, inside = has_pair && c < n;
    x[e] = inside ? A(p, c) : 0, y[e] = inside ? A(q, c) : 0;
    xx += x[e] * x[e], yy += y[e] * y[e], xy += x[e] * y[e];
  }
  xx = team_sum(xx), yy = team_sum(yy), xy = team_sum(xy);
  REAL sum = xx + yy, overlap = (xy / xx) * (xy / yy);
  if (!(overlap > EPSILON * EPSILON)) return 0;
  REAL gap = (yy - xx) / sum, coupling = xy / sum, inverse = rsqrt(gap * gap + 4 * coupling * coupling);
  REAL cosine = sqrt((1 + fabs(gap) * inverse) / 2), sine = (gap < 0 ? -coupling : coupling) * inverse / cosine;
  // Rutishauser's form. A cosine that rounds to 1 would lengthen the rows a little at each of a thousand turns.
  REAL half_tangent = sine / (1 + cosine);
#pragma unroll
  for (int e = 0; e < HELD; e++) {
    int c = threadIdx.x % TEAM + e * TEAM;
    if (c < n) {
      A(p, c) = x[e] - sine * (y[e] + half_tangent * x[e]);
      A(q, c) = y[e] + sine * (x[e] - half_tangent * y[e]);
    }
  }
  return overlap > 64 * EPSILON * EPSILON;
}

ENTRY void NAME(const REAL* x, const int* size, REAL* values, REAL* basis) {
  const int n = *size, seats = n + n % 2 - 1, team = TEAM_ID;
  x += (size_t)blockIdx.x * n * n, basis += (size_t)blockIdx.x * n * n, values += (size_t)blockIdx.x * n;

  // No shift if positive definite; a slight one if singular; one beyond the bound if indefinite or unusable.
  REAL bound = spectral_bound(x, n), shift = 0;
  for (int attempt = 0; !factorise(x, n, bound, shift) && attempt < 2; attempt++)
    shift = attempt ? (REAL)1.25 : 16 * n * EPSILON;

  for (int sweep = 0, again = 1; again && sweep < MAX_SWEEPS; sweep++) {
    again = 0;
    for (int round = 0; round < seats; round++) {  // a round-robin tournament, with the last row seated still
      int p = round + team, q = round - team;
      again |= rotate(n, p < seats ? p : p - seats, team == 0 ? seats : q < 0 ? q + seats : q, 2 * team <= seats);
      __syncthreads();
    }
    again = __syncthreads_or(again);
  }

  for (int first = 0; first < n; first += TEAMS) {
    int r = first + team;
    REAL square = 0;
    if (r < n) FOR_COLUMNS(c, 0) square += A(r, c) * A(r, c);
    square = team_sum(square);
    if (r < n) {
      if (threadIdx.x % TEAM == 0) values[r] = (square - shift) * bound;
      REAL scale = 1 / sqrt(square);
      FOR_COLUMNS(c, 0) basis[r * n + c] = A(r, c) * scale;
    }
  }
}
