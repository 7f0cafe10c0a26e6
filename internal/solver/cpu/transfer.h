// Between XLA's row-major arrays and working matrices. A tile has `live` matrices of `rows` × n numbers.
// Spare lanes repeat the first matrix, so they never make a solver iterate longer.

#if LANES_LAYOUT
#if WIDTH == 2
#define ZIP(h) h, h + 2
#elif WIDTH == 4
#define ZIP(h) h, h + 4, h + 1, h + 5
#elif WIDTH == 8
#define ZIP(h) h, h + 8, h + 1, h + 9, h + 2, h + 10, h + 3, h + 11
#else
#define ZIP(h) h, h + 16, h + 1, h + 17, h + 2, h + 18, h + 3, h + 19, h + 4, h + 20, h + 5, h + 21, h + 6, h + 22, h + 7, h + 23
#endif
#ifdef __clang__
#define INTERLEAVE(a, b, from) __builtin_shufflevector(a, b, ZIP(from))
#else
#define INTERLEAVE(a, b, from) __builtin_shuffle(a, b, (bits){ZIP(from)})
#endif

// Interleaving the two halves log₂ WIDTH times transposes a square of vectors.
INLINE void transpose_square(vec* v) {
  UNROLLED(round, __builtin_ctz(WIDTH)) {
    vec next[WIDTH];
    UNROLLED(i, WIDTH / 2) {
      next[2 * i] = INTERLEAVE(v[i], v[i + WIDTH / 2], 0);
      next[2 * i + 1] = INTERLEAVE(v[i], v[i + WIDTH / 2], WIDTH / 2);
    }
    UNROLLED(i, WIDTH) v[i] = next[i];
  }
}

FUNCTION void load(shape s, vec* m, const real* from, int rows, int live) {
  int size = rows * s.n, at = 0;
  if (live == LANES)
    for (; at + WIDTH <= size; at += WIDTH) {
      vec square[WIDTH];
      UNROLLED(k, WIDTH) square[k] = *(const vec*)(from + k * size + at);
      transpose_square(square);
      UNROLLED(k, WIDTH) m[at + k] = square[k];
    }
  for (; at < size; at++) {
    m[at] = SPLAT(from[at]);
    for (int k = 1; k < live; k++) ((real*)(m + at))[k] = from[k * size + at];
  }
}

FUNCTION void store(shape s, real* to, const vec* m, int rows, int live) {
  int size = rows * s.n, at = 0;
  if (live == LANES)
    for (; at + WIDTH <= size; at += WIDTH) {
      vec square[WIDTH];
      UNROLLED(k, WIDTH) square[k] = m[at + k];
      transpose_square(square);
      UNROLLED(k, WIDTH) *(vec*)(to + k * size + at) = square[k];
    }
  for (; at < size; at++)
    for (int k = 0; k < live; k++) to[k * size + at] = ((const real*)(m + at))[k];
}

// Stores the sum of a tile's matrices as one.
FUNCTION void store_sum(shape s, real* to, const vec* m, int live) {
  int size = s.n * s.n, at = 0;
  if (live == LANES)
    for (; at + WIDTH <= size; at += WIDTH) {
      vec square[WIDTH], total = {0};
      UNROLLED(k, WIDTH) square[k] = m[at + k];
      transpose_square(square);
      UNROLLED(k, WIDTH) total += square[k];
      *(vec*)(to + at) = total;
    }
  for (; at < size; at++) {
    real total = 0;
    for (int k = 0; k < live; k++) total += ((const real*)(m + at))[k];
    to[at] = total;
  }
}
#else
FUNCTION void load(shape s, vec* m, const real* from, int rows, int live) {
  for (int i = 0; i < rows; i++) {
    ROW(m, i)[s.width - 1] = (vec){0};
    memcpy(ROW(m, i), from + (size_t)i * s.n, sizeof(real) * s.n);
  }
}

FUNCTION void store(shape s, real* to, const vec* m, int rows, int live) {
  for (int i = 0; i < rows; i++) memcpy(to + (size_t)i * s.n, ROW(m, i), sizeof(real) * s.n);
}

FUNCTION void store_sum(shape s, real* to, const vec* m, int live) { store(s, to, m, s.n, live); }
#endif
