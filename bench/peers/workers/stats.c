// A Node addon that is one function, which gives the preloaded ortshim's
// statistics as JSON.

#include <inttypes.h>
#include <ortshim.h>
#include <stdio.h>

const struct OrtApiBase *OrtGetApiBase(void);

// Node's handles are all pointers.
int napi_create_string_utf8(void *env, const char *text, size_t length, void **out);
int napi_create_function(void *env, const char *name, size_t length, void *(*body)(void *, void *), void *data, void **out);

static void *stats(void *env, void *call) {
  ortshim *shim;
  ortshim_stats s = {sizeof s};
  if (ortshim_open(OrtGetApiBase(), NULL, &shim) || ortshim_get_stats(shim, "cpu", &s)) return NULL;
  ortshim_close(shim);
  char text[128];
  void *value = NULL;
  int length = snprintf(text, sizeof text, "{\"allocs\":%" PRIu64 ",\"peak\":%" PRIu64 ",\"peak_committed\":%" PRIu64 "}",
                        s.allocs, s.peak, s.peak_committed);
  napi_create_string_utf8(env, text, length, &value);
  return value;
}

void *napi_register_module_v1(void *env, void *exports) {
  void *function = NULL;
  napi_create_function(env, "", 0, stats, NULL, &function);
  return function;
}
