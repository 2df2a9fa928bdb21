// A request that has been refused, for Go to judge: see refusal.go.

#ifndef ORTSHIM_REFUSAL_H
#define ORTSHIM_REFUSAL_H

#include <stddef.h>

#include "stack.h"

typedef struct {
  ortshim_frames stack;

  // Go fills in one of these two, unless it serves the request after all.
  struct {
    void (*throw_error)(const char *message);
    char message[512];
  } loud;
  struct {
    void *(*allocate_exception)(size_t size);
    void (*throw_exception)(void *exception, void *type, void (*destroy)(void *));
    void *type_of_int;
  } quiet;
} ortshim_refusal;

// Go has returned by now: an exception may never cross one of its frames.
static inline void ortshim_throw(const ortshim_refusal *r) {
  if (r->loud.throw_error) r->loud.throw_error(r->loud.message);
  int *exception = r->quiet.allocate_exception(sizeof *exception);
  *exception = 0;
  r->quiet.throw_exception(exception, r->quiet.type_of_int, NULL);
}

#endif
