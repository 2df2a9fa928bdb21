// A plugin library, and its user, that know only ORT's real header.

#include <string.h>

#include "onnxruntime_c_api.h"

static OrtEpFactory *factory;

OrtStatus *CreateEpFactories(const char *name, const OrtApiBase *base, const OrtLogger *logger, OrtEpFactory **out,
                             size_t capacity, size_t *count) {
  *out = factory, *count = 1;
  return NULL;
}

OrtStatus *ReleaseEpFactory(OrtEpFactory *unused) { return NULL; }

const OrtApiBase *api_base(const OrtApiBase *(*entry)(void)) { return entry(); }

// Registers this library, and returns whether that worked.
int offer(const OrtApi *api, OrtEnv *env, const char *path, OrtEpFactory *ours) {
  factory = ours;
  return api->RegisterExecutionProviderLibrary(env, path, path) == NULL;
}

// Adds the factory's device of that name to options, and returns whether it could.
int choose(const OrtApi *api, OrtEnv *env, OrtSessionOptions *options, const char *name) {
  const OrtEpDevice *const *devices;
  size_t count;
  if (api->GetEpDevices(env, &devices, &count)) return 0;
  for (size_t i = 0; i < count; i++) {
    if (strcmp(api->EpDevice_EpName(devices[i]), factory->GetName(factory)) == 0 &&
        strcmp(api->GetKeyValue(api->EpDevice_EpMetadata(devices[i]), "device"), name) == 0) {
      return api->SessionOptionsAppendExecutionProvider_V2(options, env, &devices[i], 1, NULL, NULL, 0) == NULL;
    }
  }
  return 0;
}
