// An operator that records its stack outside and inside a parallel loop.

#ifndef ORTSHIM_LOOP_PROBE_H
#define ORTSHIM_LOOP_PROBE_H

#include "abi_loop.h"
#include "loop.h"

typedef struct {
  OrtCustomOp op;  // first, so that ORT's pointer to it points to the whole
  void *later_fields[32];
  const OrtApi *api;
  ortshim_frames outside, inside;
} ortshim_probe;

extern const OrtCustomOp ortshim_probe_op;

#endif
