#include "spill.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

#include "fork.h"

typedef struct {
  void *block;
  size_t size;
  int file;
  void *ordinary;  // from calloc, if there is no file
} entry;

ORTSHIM_KEPT static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
ORTSHIM_KEPT static entry *entries;
ORTSHIM_KEPT volatile int ortshim_spills_end;

static void discard(entry e) {
#ifdef __linux__
  if (e.file >= 0) munmap(e.block, e.size), close(e.file);
#endif
  free(e.ordinary);
}

void *ortshim_spill(size_t size, int file) {
  entry e = {NULL, size, -1, NULL};
#ifdef __linux__
  void *mapped = file < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (mapped != MAP_FAILED) e.block = mapped, e.file = file;
  if (mapped == MAP_FAILED && file >= 0) close(file);
#endif
  if (!e.block && (e.ordinary = calloc(1, size + ORTSHIM_SPILL_ALIGNMENT))) {
    e.block = (char *)e.ordinary + -(uintptr_t)e.ordinary % ORTSHIM_SPILL_ALIGNMENT;
  }
  if (!e.block) return NULL;

  pthread_mutex_lock(&lock);
  entry *grown = realloc(entries, (ortshim_spills_end + 1) * sizeof e);
  if (grown) entries = grown, entries[ortshim_spills_end++] = e;
  pthread_mutex_unlock(&lock);
  if (!grown) discard(e);
  return grown ? e.block : NULL;
}

size_t ortshim_find_spill(void *block, bool release) {
  entry found = {NULL, 0, -1, NULL};
  pthread_mutex_lock(&lock);
  for (int i = 0; i < ortshim_spills_end && !found.block; i++) {
    if (entries[i].block != block) continue;
    found = entries[i];
    if (release) entries[i] = entries[--ortshim_spills_end];
  }
  pthread_mutex_unlock(&lock);
  if (release) discard(found);
  return found.size;
}

#ifdef __linux__
static void before_fork(void) { pthread_mutex_lock(&lock); }
static void after_fork(void) { pthread_mutex_unlock(&lock); }

// ORT keeps some scratch from run to run. The child's writes there must be its own.
static void after_fork_in_child(void) {
  for (entry *e = entries; e < entries + ortshim_spills_end; e++) {
    if (e->file >= 0 && mmap(e->block, e->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, e->file, 0) == MAP_FAILED) abort();
  }
  after_fork();
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(before_fork, after_fork, after_fork_in_child); }
#endif
