// What the thunks and Go share: see hooks.go.

#ifndef ORTSHIM_THUNKS_H
#define ORTSHIM_THUNKS_H

#include <stdbool.h>
#include <stdint.h>

enum { ORTSHIM_THUNKS = 128, ORTSHIM_ARGUMENTS = 10 };

// One call of a hooked slot, on its caller's stack.
typedef struct {
  uintptr_t thunk, arguments[ORTSHIM_ARGUMENTS];
  uintptr_t original;  // the function that the slot held; Go sets it
  uintptr_t attempts, result;
  uintptr_t memo;  // Go's, from one step to the next
} ortshim_hooked_call;

uintptr_t ortshim_thunk(int number);

// Returns a callback for RunAsync that tells Go, and then calls the program's.
uintptr_t ortshim_async_callback(void);

// Go sets this while it need not hear of a run that has no options, and gives the
// originals of the slots that run.
extern volatile bool ortshim_skip_runs;
extern volatile uintptr_t ortshim_original_runs[ORTSHIM_THUNKS];

// Whether Go wants to hear of each ORT that is looked up; see watch_linux.c.
extern volatile bool ortshim_watching;

#endif
