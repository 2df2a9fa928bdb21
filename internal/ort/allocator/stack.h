// Telling where in ORT a thread is: see stack.go.

#ifndef ORTSHIM_STACK_H
#define ORTSHIM_STACK_H

#include <stdint.h>

enum { ORTSHIM_MAX_FRAMES = 64 };

typedef struct {
  int32_t count;
  uintptr_t addresses[ORTSHIM_MAX_FRAMES];
} ortshim_frames;

// Gives the calling thread's nearest return addresses.
void ortshim_backtrace(ortshim_frames *out);

#endif
