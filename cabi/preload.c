//go:build linux

// The functions by which a program that has this library preloaded, or linked, or
// that takes it for ORT, comes to ortshim. preload.go has their other halves.
//
// Two of them take the place of the C library's. A sanitiser or a malloc may call
// those before it is ready itself, so they call nothing until a name matches.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <unistd.h>

#include "_cgo_export.h"
#include "fork.h"

#define BARE __attribute__((no_sanitize("address", "undefined"), optimize("O2")))

// Returns what follows a prefix of text, or NULL.
BARE static inline const char *after(const char *prefix, const char *text) {
  for (; *prefix; prefix++, text++) {
    if (*prefix != *text) return NULL;
  }
  return text;
}

BARE static inline bool is(const char *word, const char *text) { return (text = after(word, text)) && !*text; }

static const OrtApi *no_api(uint32_t version) { return NULL; }
static const char *no_version(void) { return "none"; }

const OrtApiBase *ortshim_no_ort(void) {
  static const OrtApiBase base = {no_api, no_version};
  return &base;
}

// A program that is linked to ORT calls this, and gets the real one.
const OrtApiBase *OrtGetApiBase(void) { return (const OrtApiBase *)ortshim_go_base_for((uintptr_t)__builtin_return_address(0)); }

extern __thread volatile int ortshim_own_lookup __attribute__((tls_model("initial-exec")));  // see package dl

// A program that opens ORT by path asks for its entry point, and Python for its
// module's. The last call must be a jump, since glibc looks at who is calling.
BARE void *dlsym(void *handle, const char *name) {
  ORTSHIM_KEPT static void *(*real)(void *, const char *);
  if (!real) real = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
  if (!real) real = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.17");  // the oldest on arm64
  if (handle != RTLD_NEXT && !ortshim_own_lookup) {
    if (is("OrtGetApiBase", name)) ortshim_go_opened((uintptr_t)real(handle, name));
    if (is("PyInit_onnxruntime_pybind11_state", name)) ortshim_go_importing();
  }
  return real(handle, name);
}

// ORT reads this variable as it creates each session. That is the only sign of a
// copy that is linked statically.
BARE char *getenv(const char *name) {
  if (is("ORT_LOAD_CONFIG_FROM_MODEL", name) && getenv("ORTSHIM_EXEC")) ortshim_go_loading((uintptr_t)__builtin_return_address(0));
  for (char **entry = environ; entry && *entry && *name; entry++) {
    const char *rest = after(name, *entry);
    if (rest && *rest == '=') return (char *)rest + 1;
  }
  return NULL;
}

// This tells the Python package which copy of the library the process has.
const char *ortshim_binding_library(void) {
  Dl_info self;
  return dladdr(ortshim_no_ort(), &self) ? self.dli_fname : "";
}
