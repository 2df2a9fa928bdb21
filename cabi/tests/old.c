// An ONNX Runtime that is too old to serve.

#include "onnxruntime_c_api.h"

const OrtApi old_api;

static const OrtApi *GetApi(uint32_t version) { return version <= 16 ? &old_api : NULL; }
static const char *GetVersionString(void) { return "1.16.3"; }

const OrtApiBase *OrtGetApiBase(void) {
  static const OrtApiBase base = {GetApi, GetVersionString};
  return &base;
}
