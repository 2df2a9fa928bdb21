//go:build linux

// The last error is under a key, not in a thread-local buffer: Go's needs put all
// of this library's thread-local storage in a small area that dlopen can exhaust.
// The key is C11's, because restart.c takes pthread's for cgo's.

#include <threads.h>

#include "bridge.h"
#include "fork.h"

ORTSHIM_KEPT static tss_t key;
ORTSHIM_KEPT static bool have_key;
static void create_key(void) { have_key = tss_create(&key, free) == thrd_success; }

static bool ready(void) {
  ORTSHIM_KEPT static once_flag once = ONCE_FLAG_INIT;
  call_once(&once, create_key);
  return have_key;
}

const char *ortshim_last_error(void) {
  const char *message = ready() ? tss_get(key) : NULL;
  return message ? message : "";
}

void ortshim_set_error(char *message) {
  char *last = ready() ? tss_get(key) : message;
  if (have_key) tss_set(key, message);
  free(last);
}
