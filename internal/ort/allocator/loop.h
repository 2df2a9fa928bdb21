// Telling whether a thread is inside one of ORT's parallel loops: see loop.go.

#ifndef ORTSHIM_LOOP_H
#define ORTSHIM_LOOP_H

#include <stdint.h>

enum { ORTSHIM_MAX_FRAMES = 32 };

typedef struct {
  int32_t count;
  uintptr_t addresses[ORTSHIM_MAX_FRAMES];
} ortshim_frames;

// Gives the calling thread's nearest return addresses.
void ortshim_backtrace(ortshim_frames *out);

#endif
