// Another binding in the process: it knows only ORT and its real header.

#include <dlfcn.h>
#include <stdio.h>

#include "onnxruntime_c_api.h"

static const OrtApi *api;
static OrtEnv *env;

// Each function below returns NULL or an error's text, unless noted.
#define TRY(call)                                    \
  do {                                               \
    OrtStatus *status = api->call;                   \
    if (status) return api->GetErrorMessage(status); \
  } while (0)

const char *join(const char *path) {
  const OrtApiBase *(*base)(void) = dlsym(dlopen(path, RTLD_NOW), "OrtGetApiBase");
  api = base()->GetApi(23);
  TRY(CreateEnv(ORT_LOGGING_LEVEL_FATAL, "client", &env));
  return NULL;
}

// Returns a memory info made the old way, by name.
OrtMemoryInfo *named(const char *name, int id, int mem_type) {
  OrtMemoryInfo *info;
  return api->CreateMemoryInfo(name, OrtDeviceAllocator, id, mem_type, &info) ? NULL : info;
}

// Returns the fields of a memory info.
const char *fields(const OrtMemoryInfo *info) {
  static char text[128];
  const char *name;
  int id;
  OrtMemType mem_type;
  OrtMemoryInfoDeviceType device;
  TRY(MemoryInfoGetName(info, &name));
  TRY(MemoryInfoGetId(info, &id));
  TRY(MemoryInfoGetMemType(info, &mem_type));
  api->MemoryInfoGetDeviceType(info, &device);
  snprintf(text, sizeof text, "%s %d %#x %d %d", name, device, api->MemoryInfoGetVendorId(info), id, mem_type);
  return text;
}

// Returns the environment's host allocator.
OrtAllocator *shared(void) {
  OrtAllocator *allocator;
  return api->GetSharedAllocator(env, named("Cpu", 0, 0), &allocator) ? NULL : allocator;
}

const char *share_an_arena(void) {
  OrtMemoryInfo *info;
  TRY(CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &info));
  TRY(CreateAndRegisterAllocator(env, info, NULL));
  return NULL;
}

void *slot_alloc(size_t size) { return shared()->Alloc(shared(), size); }
void *slot_reserve(size_t size) { return shared()->Reserve(shared(), size); }
void slot_free(void *p) { shared()->Free(shared(), p); }
const OrtMemoryInfo *slot_info(void) { return shared()->Info(shared()); }

// The oldest header lacks Shrink, which follows its last slot.
OrtStatus *slot_shrink(void) {
  OrtStatus *(**shrink)(OrtAllocator *) = (void *)(&shared()->AllocOnStream + 1);
  return (*shrink)(shared());
}

// Returns a statistic.
const char *statistic(const char *key) {
  OrtKeyValuePairs *pairs;
  TRY(AllocatorGetStats(shared(), &pairs));
  return api->GetKeyValue(pairs, key);
}

// Allocates inside ORT, which catches what the allocator throws.
const char *make_tensor(int64_t bytes) {
  OrtValue *value;
  TRY(CreateTensorAsOrtValue(shared(), &bytes, 1, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, &value));
  api->ReleaseValue(value);
  return NULL;
}

const char *run_add(const char *model, const char *key, const char *value) {
  OrtSessionOptions *options;
  OrtSession *session;
  TRY(CreateSessionOptions(&options));
  TRY(AddSessionConfigEntry(options, key, value));
  TRY(CreateSession(env, model, options, &session));

  float x[] = {1, 2, 3}, *sum;
  OrtValue *input, *output = NULL;
  TRY(CreateTensorWithDataAsOrtValue(named("Cpu", 0, 0), x, sizeof x, (int64_t[]){3}, 1,
                                     ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &input));
  TRY(Run(session, NULL, (const char *[]){"x", "y"}, (const OrtValue *[]){input, input}, 2, (const char *[]){"sum"}, 1,
          &output));
  api->ReleaseSession(session);  // outputs outlive it
  TRY(GetTensorMutableData(output, (void **)&sum));
  const char *error = sum[0] == 2 && sum[2] == 6 ? NULL : "wrong sum";
  api->ReleaseValue(output);
  return error;
}
