// The harness, for tests that are linked to ORT and then to libortshim.so.

#include "harness.h"
#include "ortshim.h"

#define OK(call) ((call) == ORTSHIM_OK ? (void)0 : failed(__LINE__, #call, ortshim_last_error()))
#define FAILS(call, status, text) \
  ((call) == ORTSHIM_ERROR_##status && strstr(ortshim_last_error(), text) ? (void)0 : failed(__LINE__, #call, ortshim_last_error()))

static ortshim *shim;

static inline void start(const char *options) {
  OK(ortshim_open(OrtGetApiBase(), options, &shim));
  start_ort(OrtGetApiBase());
  OK(ortshim_register(shim, env));
}

static inline OrtSessionOptions *opted_out(void) {
  OrtSessionOptions *options = new_options();
  ORT(AddSessionConfigEntry(options, "session.use_env_allocators", "0"));
  return options;
}

static inline OrtSession *load_on_pool(const char *path) {
  OrtSessionOptions *options = new_options();
  OK(ortshim_apply(shim, options));
  return load(path, options);
}

static inline ortshim_stats stats_of(const char *device) {
  ortshim_stats stats = {sizeof stats};
  OK(ortshim_get_stats(shim, device, &stats));
  return stats;
}

static inline ortshim_stats stats(void) { return stats_of("cpu"); }
