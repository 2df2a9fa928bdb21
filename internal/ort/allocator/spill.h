// The blocks that are served past every limit: see spill.go.

#ifndef ORTSHIM_SPILL_H
#define ORTSHIM_SPILL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ORTSHIM_SPILL_ALIGNMENT = 4096 };

// Returns a block of zeros that is mapped from a file, which it takes over, or NULL.
// With a file of -1, or if that fails, the block is ordinary memory.
void *ortshim_spill(size_t size, int file);

extern volatile int ortshim_spills_end;

// Returns the size of a spilled block, which it frees if asked to, or else zero.
size_t ortshim_find_spill(void *block, bool release);

static inline size_t ortshim_spilled(void *block, bool release) {
  return ortshim_spills_end && block && (uintptr_t)block % ORTSHIM_SPILL_ALIGNMENT == 0 ? ortshim_find_spill(block, release) : 0;
}

#endif
