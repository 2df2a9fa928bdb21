// The tiny model through ORT's C API at its cheapest: every value is made once,
// and the output is preallocated.

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

#include "onnxruntime_c_api.h"

static const OrtApi *api;
static OrtSession *session;
static OrtValue *values[3];
static float data[3][4] = {{1, 2, 3, 4}, {1, 2, 3, 4}};

static void check(OrtStatus *status) {
  if (status) {
    fprintf(stderr, "raw C API: %s\n", api->GetErrorMessage(status));
    exit(1);
  }
}

// This comes before ortshim hooks the table, so the copy is ORT's own.
void raw_join(const char *library) {
  const OrtApiBase *(*base)(void) = dlsym(dlopen(library, RTLD_LAZY), "OrtGetApiBase");
  static OrtApi unhooked;
  unhooked = *base()->GetApi(23);
  api = &unhooked;
}

// The session is set up as ortshim's are, so that only the binding differs.
void raw_load(const char *model) {
  OrtEnv *env;
  OrtSessionOptions *options;
  OrtMemoryInfo *host;
  check(api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "raw", &env));
  check(api->CreateSessionOptions(&options));
  check(api->SetIntraOpNumThreads(options, 1));
  check(api->DisableMemPattern(options));
  check(api->AddSessionConfigEntry(options, "session.use_env_allocators", "1"));
  check(api->CreateSession(env, model, options, &session));
  check(api->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &host));
  for (int i = 0; i < 3; i++) {
    check(api->CreateTensorWithDataAsOrtValue(host, data[i], sizeof data[i], (int64_t[]){4}, 1,
                                              ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &values[i]));
  }
}

uintptr_t raw_run(uintptr_t times) {
  static const char *names[] = {"x", "y", "sum"};
  while (times--) {
    check(api->Run(session, NULL, names, (const OrtValue *const *)values, 2, names + 2, 1, values + 2));
  }
  return data[2][3];
}

uintptr_t raw_run_address(void) { return (uintptr_t)raw_run; }
