// A Go binding may open its ORT after ortshim has looked for it. Every binding then
// asks dlsym for the entry point, so the linker sends the program's calls here.

#include <string.h>

#include "_cgo_export.h"

extern __thread volatile int ortshim_own_lookup __attribute__((tls_model("initial-exec")));  // see package dl

// It is weak because cgo first links each package without the flag.
void *__real_dlsym(void *handle, const char *name) __attribute__((weak));

void *__wrap_dlsym(void *handle, const char *name) {
  void *address = __real_dlsym(handle, name);
  if (address && ortshim_watching && !ortshim_own_lookup && strcmp(name, "OrtGetApiBase") == 0) {
    ortshim_hooks_found((uintptr_t)address);
  }
  return address;
}
