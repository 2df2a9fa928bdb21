// An OrtAllocator that forwards to a Go pool.

#ifndef ORTSHIM_ALLOCATOR_H
#define ORTSHIM_ALLOCATOR_H

#include "abi_core.h"
#include "loop.h"
#include "scope.h"

// See pool.CEntry.
typedef struct {
  uintptr_t value, status;
} ortshim_pool_reply;

typedef struct {
  OrtAllocator vtable;  // first, so that ORT's pointer to it points to the whole
  ortshim_pool_reply (*call)(void *context, uintptr_t op, uintptr_t arg, uintptr_t meter);
  void *context;
  uintptr_t alloc, reserve, free, trim, forked;
  uintptr_t index;  // into a scope
  const OrtApi *api;
  const OrtMemoryInfo *info;
  void (*throw_error)(const char *message);
  uintptr_t stream;  // see stream.go
} ortshim_allocator;

// A request that the pool has refused, for Go to judge.
typedef struct {
  uintptr_t size, meter, status;
  ortshim_frames stack;
  char message[512];  // to throw, unless Go serves the request after all
} ortshim_refusal;

extern const OrtAllocator ortshim_allocator_vtable;

#endif
