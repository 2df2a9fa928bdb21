// An OrtAllocator that forwards to a Go pool.

#ifndef ORTSHIM_ALLOCATOR_H
#define ORTSHIM_ALLOCATOR_H

#include "abi_core.h"
#include "refusal.h"
#include "scope.h"
#include "spill.h"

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
  bool ordinary_door;
  const OrtApi *api;
  const OrtMemoryInfo *info;
  void (*throw_error)(const char *message);
  uintptr_t stream;  // see stream.go
} ortshim_allocator;

extern const OrtAllocator ortshim_allocator_vtable;

#endif
