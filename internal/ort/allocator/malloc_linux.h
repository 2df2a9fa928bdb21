// What ORT calls in place of the C heap's functions: see malloc_linux.go.

#ifndef ORTSHIM_MALLOC_LINUX_H
#define ORTSHIM_MALLOC_LINUX_H

#include <stdbool.h>
#include <stdlib.h>

#include "allocator.h"

typedef struct {
  volatile size_t least, step;
  // These are the C++ runtime's. It treats an array as it does an object.
  void *(*new_object)(size_t);
  void *(*new_aligned)(size_t, size_t);
  void (*delete_object)(void *);
  void (*delete_aligned)(void *, size_t);
} ortshim_malloc_watch;

extern ortshim_malloc_watch ortshim_watch;

void *ortshim_malloc(size_t size);
void *ortshim_calloc(size_t count, size_t size);
void *ortshim_realloc(void *block, size_t size);
int ortshim_posix_memalign(void **block, size_t alignment, size_t size);
void ortshim_heap_free(void *block);
void *ortshim_new(size_t size);
void *ortshim_new_aligned(size_t size, size_t alignment);
void *ortshim_new_in_scope(size_t size);  // for a library that the program uses too
void ortshim_delete(void *block);
void ortshim_delete_aligned(void *block, size_t alignment);
void ortshim_delete_sized_aligned(void *block, size_t size, size_t alignment);

#endif
