#include "allocator.h"

#include "_cgo_export.h"
#include "foreign.h"

static inline uintptr_t meter(const ortshim_allocator *a) {
  return ortshim_current_scope ? ortshim_current_scope->meters[a->index] : 0;
}

static inline ortshim_pool_reply send(const ortshim_allocator *a, uintptr_t op, uintptr_t arg) {
  return a->call(a->context, op, arg, meter(a));
}

// Returns ordinary memory for one of ORT's threads that Go would keep waiting, or NULL.
__attribute__((cold, noinline)) static void *before_go_opens(const ortshim_allocator *a, size_t size) {
  if (a->index != 0 || ortshim_current_scope || ortshim_foreign_may_enter() || size == 0 || size > SIZE_MAX / 2) return NULL;
  return ortshim_spill(size + ORTSHIM_SPILL_ALIGNMENT, -1);  // with more than any padding
}

__attribute__((cold, noinline)) static void *refused(const ortshim_allocator *a, uintptr_t op, size_t size, uintptr_t status) {
  if (status == a->forked) a->throw_error("ortshim: this pool cannot be used in a forked child; first use it after the fork");
  void *early = before_go_opens(a, size);
  if (early) return early;
  ortshim_refusal refusal = {0};
  ortshim_backtrace(&refusal.stack);
  uintptr_t block = ortshim_allocator_refused((ortshim_allocator *)a, &refusal, op, size, meter(a), status);
  if (!block) ortshim_throw(&refusal);
  return (void *)block;
}

static inline void *allocate(const ortshim_allocator *a, uintptr_t op, size_t size) {
  void *early = a->ordinary_door ? before_go_opens(a, size) : NULL;
  if (early) return early;
  ortshim_pool_reply reply = send(a, op, size);
  return reply.status == 0 ? (void *)reply.value : refused(a, op, size, reply.status);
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
  if (ortshim_spilled(p, true)) return;
  ortshim_pool_reply reply = send(a, a->free, (uintptr_t)p);
  if (reply.status != 0 && reply.status != a->forked) ortshim_allocator_misused((ortshim_allocator *)a, reply.status, (uintptr_t)p);
}

static const OrtMemoryInfo *Info(const OrtAllocator *self) { return ((const ortshim_allocator *)self)->info; }

static OrtStatus *GetStats(const OrtAllocator *self, OrtKeyValuePairs **out) {
  const ortshim_allocator *a = (const ortshim_allocator *)self;
  ortshim_CreateKeyValuePairs(a->api, out);
  ortshim_allocator_stats((ortshim_allocator *)a, *out);
  return NULL;
}

static OrtStatus *Shrink(OrtAllocator *self) {
  const ortshim_allocator *a = (const ortshim_allocator *)self;
  send(a, a->trim, 0);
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
