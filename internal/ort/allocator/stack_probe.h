// An operator that records its stack outside a parallel loop, and inside it on both threads.

#ifndef ORTSHIM_STACK_PROBE_H
#define ORTSHIM_STACK_PROBE_H

#include "abi_loop.h"
#include "stack.h"

typedef struct {
  OrtCustomOp op;  // first, so that ORT's pointer to it points to the whole
  void *later_fields[32];
  const OrtApi *api;
  ortshim_frames outside, inside, worker;
} ortshim_probe;

extern const OrtCustomOp ortshim_probe_op;

#endif
