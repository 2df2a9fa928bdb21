#include "allocator.h"

#include <unistd.h>

#include "_cgo_export.h"

static _Thread_local ortshim_scope *scope __attribute__((tls_model("initial-exec")));

ortshim_scope *ortshim_swap_scope(ortshim_scope *next) {
  ortshim_scope *last = scope;
  scope = next;
  return last;
}

int ortshim_in_scope(void) { return scope != NULL; }

static inline uintptr_t meter(const ortshim_allocator *a) { return scope ? scope->meters[a->index] : 0; }

static inline ortshim_pool_reply send(const ortshim_allocator *a, uintptr_t op, uintptr_t arg) {
  return a->call(a->context, op, arg, meter(a));
}

// A forked child has the pool, but not the Go runtime.
static pid_t parent;
void ortshim_note_runtime(void) { parent = getpid(); }
bool ortshim_have_runtime(void) { return getpid() == parent; }

// ORT uses a NULL block as if it were real, so a refusal must be thrown. Go has
// returned by then: an exception may never cross one of its frames. Nor may one
// leave a parallel loop: see loop.go.
__attribute__((cold, noinline)) static void *refused(const ortshim_allocator *a, uintptr_t op, size_t size,
                                                     ortshim_pool_reply reply) {
  if (reply.status == a->forked) a->throw_error("ortshim: this pool cannot be used in a forked child; fork before the first session");
  if (__atomic_load_n(&a->loop->count, __ATOMIC_RELAXED) == 0 && ortshim_have_runtime()) ortshim_learn_loops(a->handle);
  if (ortshim_passed(a->loop)) {
    reply = send(a, a->insist, size);
  } else if (ortshim_have_runtime() && ortshim_refresh_limit(a->handle)) {
    reply = send(a, op, size);
  }
  if (reply.status != 0) {
    char message[512] = "ortshim: bad_alloc: out of memory, or over the limit";
    if (ortshim_have_runtime()) ortshim_explain_refusal(a->handle, reply.status, size, meter(a), message, sizeof message);
    a->throw_error(message);
  }
  return (void *)reply.value;
}

static inline void *allocate(const ortshim_allocator *a, uintptr_t op, size_t size) {
  ortshim_pool_reply reply = send(a, op, size);
  return reply.status == 0 ? (void *)reply.value : refused(a, op, size, reply);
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
  ortshim_pool_reply reply = send(a, a->free, (uintptr_t)p);
  if (reply.status != 0 && ortshim_have_runtime()) ortshim_report_bad_free(a->handle, reply.status, (uintptr_t)p);
}

static const OrtMemoryInfo *Info(const OrtAllocator *self) { return ((const ortshim_allocator *)self)->info; }

static OrtStatus *GetStats(const OrtAllocator *self, OrtKeyValuePairs **out) {
  const ortshim_allocator *a = (const ortshim_allocator *)self;
  ortshim_CreateKeyValuePairs(a->api, out);
  if (ortshim_have_runtime()) ortshim_allocator_stats(a->handle, *out);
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
