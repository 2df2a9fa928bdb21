// A scope says on whose behalf a thread allocates.

#ifndef ORTSHIM_SCOPE_H
#define ORTSHIM_SCOPE_H

#include <stdint.h>

enum { ORTSHIM_MAX_POOLS = 64 };

// A pool.Meter, or zero, for each pool that has an allocator.
typedef struct {
  uintptr_t meters[ORTSHIM_MAX_POOLS];
} ortshim_scope;

// Sets the calling thread's scope, which may be NULL, and returns the last.
ortshim_scope *ortshim_swap_scope(ortshim_scope *scope);

// Returns whether the calling thread has a scope.
int ortshim_in_scope(void);

#endif
