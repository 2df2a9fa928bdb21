// What ORT calls in place of the C heap's functions: see malloc_linux.go.

#ifndef ORTSHIM_MALLOC_LINUX_H
#define ORTSHIM_MALLOC_LINUX_H

#include <stdbool.h>
#include <stdlib.h>

#include "allocator.h"

// The C++ runtime's operators, for objects or for arrays.
typedef struct {
  void *(*make)(size_t), *(*make_aligned)(size_t, size_t);
  void (*drop)(void *), (*drop_aligned)(void *, size_t);
} ortshim_operators;

typedef struct {
  volatile size_t least, step;
  ortshim_operators object, array;
} ortshim_malloc_watch;

extern ortshim_malloc_watch ortshim_watch;

void *ortshim_malloc(size_t size);
void *ortshim_calloc(size_t count, size_t size);
void *ortshim_realloc(void *block, size_t size);
int ortshim_posix_memalign(void **block, size_t alignment, size_t size);
void ortshim_heap_free(void *block);

#define ORTSHIM_OPERATORS(kind)                                      \
  void *ortshim_new_##kind(size_t size);                             \
  void *ortshim_new_aligned_##kind(size_t size, size_t alignment);   \
  void ortshim_delete_##kind(void *block);                           \
  void ortshim_delete_aligned_##kind(void *block, size_t alignment); \
  void ortshim_delete_sized_aligned_##kind(void *block, size_t size, size_t alignment);

ORTSHIM_OPERATORS(object)
ORTSHIM_OPERATORS(array)

void *ortshim_new_in_scope(size_t size);  // for a library that the program uses too

#endif
