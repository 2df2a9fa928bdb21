#include "_cgo_export.h"

volatile bool ortshim_watching, ortshim_skip_runs;
volatile uintptr_t ortshim_original_runs[ORTSHIM_THUNKS];

// Every hooked slot takes at most ten pointers or sizes, and returns one or none.
// On each supported platform, passing more arguments than are taken does no harm.
typedef uintptr_t word;
#define PARAMETERS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j

static word forward(uintptr_t original, const word *a) {
  return ((word(*)(PARAMETERS))original)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9]);
}

static word run(ortshim_hooked_call *call) {
  uintptr_t original_run = ortshim_original_runs[call->thunk];
  if (original_run && ortshim_skip_runs && !call->arguments[1]) return forward(original_run, call->arguments);
  for (; ortshim_hooks_step(call); call->attempts++) call->result = forward(call->original, call->arguments);
  return call->result;
}

// A slot is not told which copy of ORT it is in, so each needs a function of its
// own. These are numbered in octal.
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SIXTY_FOUR(X, n) \
  EIGHT(X, n##0) EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) EIGHT(X, n##4) EIGHT(X, n##5) EIGHT(X, n##6) EIGHT(X, n##7)
#define EACH(X) SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01)

#define DEFINE(n) \
  static word thunk_##n(PARAMETERS) { return run(&(ortshim_hooked_call){n, {a, b, c, d, e, f, g, h, i, j}}); }
#define LIST(n) thunk_##n,

EACH(DEFINE)

uintptr_t ortshim_thunk(int number) {
  static word (*const thunks[ORTSHIM_THUNKS])(PARAMETERS) = {EACH(LIST)};
  return (uintptr_t)thunks[number];
}

static void finished(word argument, word outputs, word count, word status) {
  word callback = ortshim_hooks_finished(&argument, status);
  ((__typeof__(finished) *)callback)(argument, outputs, count, status);
}

uintptr_t ortshim_async_callback(void) { return (uintptr_t)finished; }
