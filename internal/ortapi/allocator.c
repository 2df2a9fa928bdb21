#include "allocator.h"

#include "_cgo_export.h"

// ORT uses a NULL block as if it were real, so a refusal must be thrown. Go has
// returned by then: an exception may never cross one of its frames.
__attribute__((cold, noinline)) static void refuse(const ortshim_allocator *a, uintptr_t status, size_t size) {
  char message[512];
  ortshim_explain_refusal(a->handle, status, size, message, sizeof message);
  a->throw_error(message);
}

static inline void *allocate(const ortshim_allocator *a, uintptr_t op, size_t size) {
  ortshim_pool_reply reply = a->call(a->context, op, size);
  if (reply.status != 0) refuse(a, reply.status, size);
  return (void *)reply.value;
}

static void *Alloc(OrtAllocator *self, size_t size) {
  const ortshim_allocator *a = (const ortshim_allocator *)self;
  return allocate(a, a->alloc, size);
}

static void *Reserve(OrtAllocator *self, size_t size) {
  const ortshim_allocator *a = (const ortshim_allocator *)self;
  return allocate(a, a->reserve, size);
}

static void Free(OrtAllocator *self, void *p) {
  const ortshim_allocator *a = (const ortshim_allocator *)self;
  ortshim_pool_reply reply = a->call(a->context, a->free, (uintptr_t)p);
  if (reply.status != 0) ortshim_report_bad_free(a->handle, reply.status, (uintptr_t)p);
}

static const OrtMemoryInfo *Info(const OrtAllocator *self) { return ((const ortshim_allocator *)self)->info; }

static OrtStatus *GetStats(const OrtAllocator *self, OrtKeyValuePairs **out) {
  *out = ortshim_allocator_stats(((const ortshim_allocator *)self)->handle);
  return NULL;
}

static OrtStatus *Shrink(OrtAllocator *self) {
  const ortshim_allocator *a = (const ortshim_allocator *)self;
  a->call(a->context, a->trim, 0);
  return NULL;
}

// ORT reads only the slots that both it and the version here know.
const OrtAllocator ortshim_allocator_vtable = {
    .version = 25,
    .Alloc = Alloc,
    .Free = Free,
    .Info = Info,
    .Reserve = Reserve,
    .GetStats = GetStats,
    .Shrink = Shrink,
};
