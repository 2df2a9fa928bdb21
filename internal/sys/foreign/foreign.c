#include <pthread.h>
#include <stdatomic.h>

#include "_cgo_export.h"
#include "fork.h"

static atomic_bool admitted;
static pthread_t initialiser;  // Go runs every init function on this one thread

// libortshim.so has finished starting before any program's call of it returns.
bool ortshim_foreign_may_enter(void) { return ortshim_go_restarts || admitted || pthread_equal(pthread_self(), initialiser); }

static void *knock(void *unused) {
  ortshim_foreign_knock();
  admitted = true;
  return NULL;
}

void ortshim_foreign_watch(void) {
  pthread_t thread;
  initialiser = pthread_self();
  if (!ortshim_go_restarts && pthread_create(&thread, NULL, knock, NULL) == 0) pthread_detach(thread);
}
