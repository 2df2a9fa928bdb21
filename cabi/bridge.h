// What the library's C and Go halves share.

#ifndef ORTSHIM_BRIDGE_H
#define ORTSHIM_BRIDGE_H

#include <stdbool.h>

#include "abi_session.h"
#include "ortshim.h"

// cgo has no const. With these, the prototypes that it writes for the exports must
// agree with ortshim.h.
typedef const char const_char;
typedef const void const_void;
typedef const OrtApiBase const_OrtApiBase;
typedef const OrtEnv const_OrtEnv;
typedef const OrtMemoryInfo const_OrtMemoryInfo;

// The library's start, its variables that do not outlast a fork, those of them that
// start as zero, and its end: see lazy.ld.
#define LINKER_GIVES __attribute__((weak, visibility("hidden")))
extern const char __ehdr_start[] LINKER_GIVES;
extern uintptr_t ortshim_data[] LINKER_GIVES, __bss_start[] LINKER_GIVES, _end[] LINKER_GIVES;

// entry.c: whether Go has started in this process.
bool ortshim_started(void);

// restart.c

// Saves the library's variables before Go first starts, and puts them back before
// it starts again.
void ortshim_reset_variables(void);
// Makes the one thread of a forked child a stranger to Go.
void ortshim_reset_thread(void);

// error.c: sets the thread's last error, and takes over the message.
void ortshim_set_error(char *message);

// preload.c: the OrtApiBase that a program gets when there is no ORT.
const OrtApiBase *ortshim_no_ort(void);
// And the path of this library.
const char *ortshim_binding_library(void);

// report.c: notes that the program has reached ortshim.
void ortshim_reached(void);

#endif
