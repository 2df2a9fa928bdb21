//go:build linux

// Presents the two steps that every run takes as Python's own kind of function, since
// a call through ctypes costs as much as the step. This is Python's stable ABI.

#include "_cgo_export.h"
#include "fork.h"
#include "scope.h"
#include "thunks.h"

typedef struct {
  const char *name;
  void *(*function)(void *self, void *const *arguments, size_t count);
  int flags;
  const char *doc;
} PyMethodDef;

enum { METH_FASTCALL = 0x80 };

// Python may be loaded after this library, so it hands these over.
ORTSHIM_KEPT static void *(*from_long)(long);
ORTSHIM_KEPT static size_t (*as_size)(void *);

static void *run(void *self, void *const *arguments, size_t count) {
  if (ortshim_skip_runs && !ortshim_current_scope) return from_long(0);
  return from_long(ortshim_go_run(as_size(arguments[0]), as_size(arguments[1]), count > 2 ? as_size(arguments[2]) : 0));
}

static void *end(void *self, void *const *arguments, size_t count) {
  if (ortshim_current_scope) ortshim_go_end(as_size(arguments[0]));
  return from_long(0);
}

const PyMethodDef *ortshim_binding_method(int which, void *PyLong_FromLong, void *PyLong_AsSize_t) {
  static const PyMethodDef methods[] = {{"run", run, METH_FASTCALL}, {"end", end, METH_FASTCALL}};
  from_long = PyLong_FromLong, as_size = PyLong_AsSize_t;
  return &methods[which];
}
