// See foreign.go.

#ifndef ORTSHIM_FOREIGN_H
#define ORTSHIM_FOREIGN_H

#include <stdbool.h>

// Whether the calling thread, which may not be one of Go's, can call Go without a long wait.
bool ortshim_foreign_may_enter(void);

void ortshim_foreign_watch(void);

#endif
