// The entries for Go code, which runs a kernel on its own thread and with no graph.
#include "task.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

void spd_multiply(int instruction_set, int is_float32, const dense_plan* p, const char* a, const char* b, char* c) {
  task t = {.plan = {.operation = DENSE, .instruction_set = instruction_set, .lanes = 1}, .in = {a, b, p}, .out = {c}};
  spd_kernel(&t.plan, is_float32)(&t, 0, NULL);
}

// Numbers too small to be normal are flushed to zero, as on XLA's threads. Some processors take a hundred times as long over them.
int spd_decompose(const plan* p, int is_float32, const char* x, const char* frame, char* values, char* basis, char* result) {
  task t = {.plan = *p, .in = {x, frame}, .out = {values, basis, result}};
#ifdef __x86_64__
  enum { FLUSH = 0x8040 };
  unsigned before = _mm_getcsr();
  _mm_setcsr(before | FLUSH);
#endif
  int ok = spd_run(&t, spd_kernel(p, is_float32), (pool){.threads = 1});
#ifdef __x86_64__
  _mm_setcsr(before);
#endif
  return ok;
}
