// A library that asks for ORT's API as it loads.

#include "onnxruntime_c_api.h"

const OrtApi *early_api;

__attribute__((constructor)) static void ask(void) { early_api = OrtGetApiBase()->GetApi(23); }
