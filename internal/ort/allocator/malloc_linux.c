#include "malloc_linux.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "_cgo_export.h"
#include "foreign.h"
#include "fork.h"

ORTSHIM_KEPT ortshim_malloc_watch ortshim_watch;

// A forked child may have no Go to ask. If it starts one, that sets this again.
static void after_fork_in_child(void) { ortshim_watch.least = SIZE_MAX; }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, after_fork_in_child); }

static inline bool due(size_t size) {
  if (size <= ortshim_watch.least) return false;
  if (size >= ortshim_watch.step) return ortshim_current_scope || ortshim_foreign_may_enter();
  if (!ortshim_current_scope || (ortshim_current_scope->unasked += size) < ortshim_watch.step) return false;
  ortshim_current_scope->unasked = 0;
  return true;
}

// A call of the C heap's, with its one other argument.
typedef void *(*source)(size_t size, uintptr_t with);

static void *by_malloc(size_t size, uintptr_t with) { return malloc(size); }
static void *by_calloc(size_t size, uintptr_t with) { return calloc(1, size); }
static void *by_realloc(size_t size, uintptr_t block) { return realloc((void *)block, size); }

static void *by_memalign(size_t size, uintptr_t alignment) {
  void *block;
  return posix_memalign(&block, alignment, size) ? NULL : block;
}

typedef struct {
  void *block;
  size_t size;
} grant;

static void place(grant *g) { ortshim_allocator_place((uintptr_t)g->block, g->size); }

__attribute__((cold, noinline)) static void *ask(source take, size_t size, uintptr_t with, bool can_throw) {
  if (ortshim_allocator_malloc(size)) {
    __attribute__((cleanup(place))) grant g = {NULL, size};  // even if take throws
    return g.block = take(size, with);
  }
  ortshim_refusal refusal = {0};
  ortshim_backtrace(&refusal.stack);
  // A spilled block is zeros, and aligned to a page.
  bool can_spill = take != by_realloc && with <= ORTSHIM_SPILL_ALIGNMENT;
  struct ortshim_allocator_malloc_refused_return verdict = ortshim_allocator_malloc_refused(&refusal, size, can_throw, can_spill);
  if (!verdict.r1) return verdict.r0 ? (void *)verdict.r0 : take(size, with);
  if (can_throw) ortshim_throw(&refusal);
  errno = ENOMEM;
  return NULL;
}

void *ortshim_malloc(size_t size) { return due(size) ? ask(by_malloc, size, 0, false) : malloc(size); }

void *ortshim_calloc(size_t count, size_t size) {
  size_t total;
  return !__builtin_mul_overflow(count, size, &total) && due(total) ? ask(by_calloc, total, 0, false) : calloc(count, size);
}

void *ortshim_realloc(void *block, size_t size) {
  size_t spilled = ortshim_spilled(block, false);
  if (!spilled) return due(size) ? ask(by_realloc, size, (uintptr_t)block, false) : realloc(block, size);
  void *moved = ortshim_malloc(size);
  if (moved) memcpy(moved, block, size < spilled ? size : spilled);
  if (moved || !size) ortshim_heap_free(block);
  return moved;
}

int ortshim_posix_memalign(void **block, size_t alignment, size_t size) {
  if (!due(size)) return posix_memalign(block, alignment, size);
  return (*block = ask(by_memalign, size, alignment, false)) ? 0 : ENOMEM;
}

void ortshim_heap_free(void *block) {
  if (!ortshim_spilled(block, true)) free(block);
}

#define DEFINE_OPERATORS(kind)                                                                                    \
  static void *by_new_##kind(size_t size, uintptr_t alignment) {                                                  \
    return alignment ? ortshim_watch.kind.make_aligned(size, alignment) : ortshim_watch.kind.make(size);          \
  }                                                                                                               \
  void *ortshim_new_aligned_##kind(size_t size, size_t alignment) {                                               \
    return due(size) ? ask(by_new_##kind, size, alignment, true) : by_new_##kind(size, alignment);                \
  }                                                                                                               \
  void *ortshim_new_##kind(size_t size) {                                                                         \
    return due(size) ? ask(by_new_##kind, size, 0, true) : ortshim_watch.kind.make(size);                         \
  }                                                                                                               \
  void ortshim_delete_##kind(void *block) {                                                                       \
    if (!ortshim_spilled(block, true)) ortshim_watch.kind.drop(block);                                            \
  }                                                                                                               \
  void ortshim_delete_aligned_##kind(void *block, size_t alignment) {                                             \
    if (!ortshim_spilled(block, true)) ortshim_watch.kind.drop_aligned(block, alignment);                         \
  }                                                                                                               \
  void ortshim_delete_sized_aligned_##kind(void *block, size_t size, size_t alignment) {                          \
    ortshim_delete_aligned_##kind(block, alignment);                                                              \
  }

DEFINE_OPERATORS(object)
DEFINE_OPERATORS(array)

void *ortshim_new_in_scope(size_t size) { return ortshim_current_scope ? ortshim_new_object(size) : ortshim_watch.object.make(size); }
