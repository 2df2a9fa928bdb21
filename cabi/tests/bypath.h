// The harness, for tests that are linked to neither ORT nor libortshim.so. They
// open $SHIM by path, which finds ORT through $ORTSHIM_LIBRARY.

#include "harness.h"

#include <dlfcn.h>
#include <pthread.h>

#include "ortshim.h"

static void *library;
#define FIND(name) ((__typeof__(name) *)dlsym(library, #name))

static inline const OrtApiBase *open_base(const char *variable) {
  CHECK(library = dlopen(getenv(variable), RTLD_NOW));
  return FIND(OrtGetApiBase)();
}

static inline ortshim_stats stats(void) {
  ortshim *shim;
  ortshim_stats stats = {sizeof stats};
  CHECK(!FIND(ortshim_open)(FIND(OrtGetApiBase)(), NULL, &shim) && !FIND(ortshim_get_stats)(shim, "cpu", &stats));
  return stats;
}
