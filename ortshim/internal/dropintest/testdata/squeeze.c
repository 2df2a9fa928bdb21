// Wraps the shared allocator, and takes all the pool's room just before the nth
// allocation, as other runs might.

#include <dlfcn.h>
#include <stdatomic.h>

#include "onnxruntime_c_api.h"

typedef struct {
  uintptr_t value, status;
} reply;

static reply (*call)(void *context, uintptr_t op, uintptr_t arg, uintptr_t meter);
static void *context;
static uintptr_t op_alloc;

static OrtAllocator *inner, wrapper;
static atomic_long countdown;
static void *taken[4096];
static int count;
static size_t largest;

static void *Alloc(OrtAllocator *self, size_t size) {
  if (--countdown != 0) return inner->Alloc(inner, size);
  for (size_t size = 1 << 30; size > 0;) {
    reply r = call(context, op_alloc, size, 0);
    if (r.status == 0) taken[count++] = (void *)r.value;
    else size /= 2;
  }
  void *block = inner->Alloc(inner, size);  // a refusal is thrown
  if (size > largest) largest = size;
  return block;
}

// Returns the largest nth allocation that was served all the same, since the last call.
size_t largest_served(void) {
  size_t size = largest;
  return largest = 0, size;
}

static void *Reserve(OrtAllocator *self, size_t size) { return inner->Reserve(inner, size); }
static void Free(OrtAllocator *self, void *p) { inner->Free(inner, p); }
static const OrtMemoryInfo *Info(const OrtAllocator *self) { return inner->Info(inner); }

static const OrtApi *api_of(const char *library) {
  const OrtApiBase *(*base)(void) = dlsym(dlopen(library, RTLD_NOW), "OrtGetApiBase");
  return base()->GetApi(23);
}

// Returns whether later sessions will use the wrapper.
uintptr_t wrap(const char *library, void *entry_call, void *entry_context, uintptr_t alloc) {
  call = entry_call;
  context = entry_context;
  op_alloc = alloc;
  wrapper = (OrtAllocator){.version = 18, .Alloc = Alloc, .Free = Free, .Info = Info, .Reserve = Reserve};

  const OrtApi *api = api_of(library);
  OrtEnv *env;
  OrtMemoryInfo *info;
  return !api->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "squeeze", &env) &&
         !api->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &info) &&
         !api->GetSharedAllocator(env, info, &inner) && !api->RegisterAllocator(env, &wrapper);
}

// Gives the room back, and sets n for the next run, or zero for never. Returns
// how many allocations there were past the last n.
long squeeze_at(long n) {
  while (count > 0) inner->Free(inner, taken[--count]);
  return -atomic_exchange(&countdown, n);
}

// These two do what yalue cannot, and return whether they succeeded.

uintptr_t start_global_threads(const char *library, int threads) {
  const OrtApi *api = api_of(library);
  OrtThreadingOptions *options;
  OrtEnv *env;
  return !api->CreateThreadingOptions(&options) && !api->SetGlobalIntraOpNumThreads(options, threads) &&
         !api->CreateEnvWithGlobalThreadPools(ORT_LOGGING_LEVEL_FATAL, "squeeze", options, &env);
}

uintptr_t use_global_threads(const char *library, OrtSessionOptions *options) {
  return !api_of(library)->DisablePerSessionThreads(options);
}
