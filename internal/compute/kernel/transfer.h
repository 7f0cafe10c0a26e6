// Between XLA's row-major arrays and working matrices. A tile has `live` matrices of `rows` × n numbers.
// Spare lanes repeat the first matrix, so they never make a solver iterate longer.

#if LANES_LAYOUT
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
