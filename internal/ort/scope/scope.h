// A scope says on whose behalf a thread allocates.

#ifndef ORTSHIM_SCOPE_H
#define ORTSHIM_SCOPE_H

#include <stdint.h>

enum { ORTSHIM_MAX_POOLS = 64 };

typedef struct {
  // A pool.Meter, or zero, for each pool that has an allocator.
  uintptr_t meters[ORTSHIM_MAX_POOLS];
  // What the thread has taken from the C heap since it last asked: see package allocator.
  uintptr_t unasked;
} ortshim_scope;

// The calling thread's scope, or NULL.
extern _Thread_local ortshim_scope *ortshim_current_scope __attribute__((tls_model("initial-exec")));

// Sets the calling thread's scope, and returns the last.
static inline ortshim_scope *ortshim_swap_scope(ortshim_scope *next) {
  ortshim_scope *last = ortshim_current_scope;
  ortshim_current_scope = next;
  return last;
}

static inline ortshim_scope *ortshim_get_scope(void) { return ortshim_current_scope; }

#endif
