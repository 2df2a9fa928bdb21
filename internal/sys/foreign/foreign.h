// See foreign.go.

#ifndef ORTSHIM_FOREIGN_H
#define ORTSHIM_FOREIGN_H

#include <stdbool.h>

// Whether a thread that did not come from Go can call it without a long wait.
bool ortshim_foreign_may_enter(void);

void ortshim_foreign_watch(void);

#endif
