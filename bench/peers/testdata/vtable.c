// Calls an OrtAllocator as ORT's kernels do.

#include <dlfcn.h>
#include <pthread.h>

#include "onnxruntime_c_api.h"

static OrtAllocator *allocator;

// Finds the shared allocator or, given a model, the arena of a session for it.
// Returns whether it did.
uintptr_t find(const char *library, const char *model) {
  const OrtApiBase *(*base)(void) = dlsym(dlopen(library, RTLD_NOW), "OrtGetApiBase");
  const OrtApi *api = base()->GetApi(23);
  OrtEnv *env;
  OrtMemoryInfo *info;
  OrtSessionOptions *options;
  OrtSession *session;
  if (api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bench", &env) ||
      api->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &info)) {
    return 0;
  }
  if (!model) return !api->GetSharedAllocator(env, info, &allocator) && allocator;
  return !api->CreateSessionOptions(&options) && !api->CreateSession(env, model, options, &session) &&
         !api->CreateAllocator(session, info, &allocator);
}

// Keeps eight blocks of 64 bytes to 1 MiB live, replacing the oldest each time.
static void *churn(void *pairs) {
  void *live[8] = {0};
  for (uintptr_t i = 0; i < (uintptr_t)pairs; i++) {
    allocator->Free(allocator, live[i % 8]);
    live[i % 8] = allocator->Alloc(allocator, (size_t)64 << (i * 7 % 15));
  }
  for (int i = 0; i < 8; i++) allocator->Free(allocator, live[i]);
  return NULL;
}

void run(uintptr_t count, void *pairs) {
  pthread_t threads[count];
  for (uintptr_t i = 0; i < count; i++) pthread_create(&threads[i], NULL, churn, pairs);
  for (uintptr_t i = 0; i < count; i++) pthread_join(threads[i], NULL);
}
