// Runs jacobi.cu on a CPU: emulate N THREADS < matrix > eigenvalues and basis, all as raw REAL numbers.
// Each thread is a coroutine, and each barrier yields to the next. Build with -DREAL and -DSIZE.
#undef _FORTIFY_SOURCE  // it forbids jumps between stacks
#define _XOPEN_SOURCE 700
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <tgmath.h>
#include <ucontext.h>

enum { MAX_THREADS = 1024, STACK_BYTES = 1 << 16 };

static struct { unsigned x; } threadIdx, blockIdx, blockDim;
static jmp_buf scheduler, threads[MAX_THREADS];

// Two mailboxes in turn: a thread may post its next value before its neighbour has read the last.
static REAL mail[2][MAX_THREADS];
static int posts[MAX_THREADS];

static __attribute__((noinline)) void __syncthreads(void) {
  if (!_setjmp(threads[threadIdx.x])) _longjmp(scheduler, 1);
}

static REAL* exchange(REAL value) {
  REAL* box = mail[posts[threadIdx.x]++ % 2];
  box[threadIdx.x] = value;
  __syncthreads();
  return box;
}

static REAL __shfl_xor_sync(unsigned mask, REAL value, int offset) { return exchange(value)[threadIdx.x ^ offset]; }

static int __syncthreads_or(int value) {
  REAL* box = exchange(value);
  for (unsigned i = 0; i < blockDim.x; i++) value |= box[i] != 0;
  return value;
}

// A GPU's reciprocal root is approximate, so this one is a little off too.
#define rsqrt(x) ((1 + EPSILON) / sqrt(x))
#define __syncwarp __syncthreads
#define __device__
#define __shared__
#define __align__(bytes)
#define ENTRY static
#define NAME eigen
#include "../jacobi.cu"

_Alignas(16) unsigned char shared_bytes[SIZE * (SIZE + 1) * sizeof(REAL)];
static REAL matrix[SIZE * SIZE], results[SIZE + SIZE * SIZE];
static int size;
static volatile unsigned finished;

static void run_thread(void) {
  __syncthreads();
  eigen(matrix, &size, results, results + size);
  finished++;
  _longjmp(scheduler, 1);
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  size = atoi(argv[1]), blockDim.x = atoi(argv[2]);
  if (fread(matrix, sizeof(REAL), size * size, stdin) != (size_t)size * size) return 2;
  for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++) {
    static ucontext_t start;
    getcontext(&start);
    start.uc_stack = (stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES};
    makecontext(&start, run_thread, 0);
    if (!_setjmp(scheduler)) setcontext(&start);
  }
  while (!finished)
    for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++)
      if (!_setjmp(scheduler)) _longjmp(threads[threadIdx.x], 1);
  if (finished != blockDim.x) return fputs("the threads met different barriers\n", stderr), 1;
  return fwrite(results, sizeof(REAL), size + size * size, stdout) ? 0 : 1;
}
