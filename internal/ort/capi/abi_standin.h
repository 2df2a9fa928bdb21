// The further slots that libortshim.so needs to stand in for ORT.

#ifndef ORTSHIM_ABI_STANDIN_H
#define ORTSHIM_ABI_STANDIN_H

#include "abi_binding.h"
#include "abi_ep.h"
#include "abi_session.h"

typedef struct OrtPrepackedWeightsContainer OrtPrepackedWeightsContainer;

SLOT(141, void, ClearBoundInputs, (OrtIoBinding *binding), (binding))
SLOT(168, OrtStatus *, CreateSessionWithPrepackedWeightsContainer,
     (const OrtEnv *env, const ORTCHAR_T *path, const OrtSessionOptions *options, OrtPrepackedWeightsContainer *weights,
      OrtSession **out),
     (env, path, options, weights, out))
SLOT(169, OrtStatus *, CreateSessionFromArrayWithPrepackedWeightsContainer,
     (const OrtEnv *env, const void *model, size_t size, const OrtSessionOptions *options,
      OrtPrepackedWeightsContainer *weights, OrtSession **out),
     (env, model, size, options, weights, out))
SLOT(237, OrtStatus *, HasSessionConfigEntry, (const OrtSessionOptions *options, const char *key, int *out), (options, key, out))

#endif
