// Shares a task's tiles among threads. The caller works too and never waits for a helper to start,
// so a busy pool slows a call down but cannot block it.
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "task.h"

// Below this much work a call ends before a sleeping helper would wake.
enum { WORTH_A_HELPER = 40000 };

// A thread keeps scratch up to this size between calls, since fresh pages cost more than small matrices do.
enum { KEPT_SCRATCH_BYTES = 8 << 20 };

typedef struct {
  task task;
  kernel* kernel;
  int tiles;
  atomic_int next, finished;
  atomic_int holders;  // a late helper may outlive the call, so the last holder frees the job
} job;

// XLA's pool may have more threads than there are cores, and several calls may run at once. A helper beyond the cores only delays them.
static atomic_int cores = INT_MAX, working;

void spd_set_cores(int count) { cores = count; }

static pthread_key_t scratch_key;
static pthread_once_t scratch_once = PTHREAD_ONCE_INIT;
static _Thread_local size_t scratch_size;

static void make_scratch_key(void) { pthread_key_create(&scratch_key, free); }

static void* resize_scratch(size_t size) {
  free(pthread_getspecific(scratch_key));
  void* scratch = size ? aligned_alloc(MAX_VECTOR_BYTES, size) : NULL;
  scratch_size = scratch ? size : 0;
  pthread_setspecific(scratch_key, scratch);
  return scratch;
}

// Returns 0 when the thread could get no scratch.
static int take_tiles(job* j) {
  const plan* p = &j->task.plan;
  size_t vectors = (size_t)(SCRATCH_MATRICES * p->n + SCRATCH_ROWS) * p->stride;
  if (p->operation >= TIMES) vectors = p->operation == TIMES ? p->n : p->lanes;  // for a narrow factor, padded
  if (p->operation >= GRAM) vectors = (size_t)p->n * (2 * p->stride + p->n / 8 + 1);
  size_t size = vectors * MAX_VECTOR_BYTES;
  if (j->next >= j->tiles) return 1;
  void* scratch = size <= scratch_size ? pthread_getspecific(scratch_key) : resize_scratch(size);
  if (!scratch) return 0;
  for (int tile; (tile = j->next++) < j->tiles; j->finished++) j->kernel(&j->task, tile, scratch);
  if (scratch_size > KEPT_SCRATCH_BYTES) resize_scratch(0);
  return 1;
}

static void release(job* j) {
  if (--j->holders == 0) free(j);
}

static void help(void* data) {
  take_tiles(data);
  release(data);
}

int spd_run(const task* t, kernel* k, pool helpers) {
  pthread_once(&scratch_once, make_scratch_key);
  job* j = malloc(sizeof *j);
  if (!j) return 0;
  const plan* p = &t->plan;
  *j = (job){.task = *t, .kernel = k, .tiles = (p->batch + p->lanes - 1) / p->lanes, .holders = 1};
  // A multiplication in a product costs about a fiftieth of one n³ of a decomposition.
  double work = (double)p->batch * p->n * (p->operation >= TIMES ? p->stride / 50. : (double)p->n * p->n);
  if (p->operation >= FILTER) work = (double)p->batch * p->n * (p->operation >= GRAM ? p->n : p->stride * p->taps) * p->samples / 50.;
  int idle = cores - ++working;
  if (work > WORTH_A_HELPER)
    for (int i = 1; i <= idle && i < helpers.threads && i < j->tiles; i++) {
      j->holders++;
      if (!helpers.schedule(helpers.owner, help, j)) j->holders--;
    }
  int ok = take_tiles(j);
  int taken = atomic_exchange(&j->next, j->tiles);
  while (j->finished < (taken < j->tiles ? taken : j->tiles)) sched_yield();
  working--;
  release(j);
  return ok;
}
