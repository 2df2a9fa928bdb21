// The further slots that package hooks replaces or calls.

#ifndef ORTSHIM_ABI_HOOKS_H
#define ORTSHIM_ABI_HOOKS_H

#include "abi_binding.h"
#include "abi_ep.h"
#include "abi_session.h"

typedef struct OrtPrepackedWeightsContainer OrtPrepackedWeightsContainer;

typedef enum { ORT_SEQUENTIAL = 0 } ExecutionMode;

SLOT(13, OrtStatus *, SetSessionExecutionMode, (OrtSessionOptions *options, ExecutionMode mode), (options, mode))
SLOT(125, OrtStatus *, GetAvailableProviders, (char ***names, int *count), (names, count))
SLOT(126, OrtStatus *, ReleaseAvailableProviders, (char **names, int count), (names, count))
SLOT(141, void, ClearBoundInputs, (OrtIoBinding *binding), (binding))
SLOT(165, OrtStatus *, AddRunConfigEntry, (OrtRunOptions *options, const char *key, const char *value), (options, key, value))
SLOT(168, OrtStatus *, CreateSessionWithPrepackedWeightsContainer,
     (const OrtEnv *env, const ORTCHAR_T *path, const OrtSessionOptions *options, OrtPrepackedWeightsContainer *weights,
      OrtSession **out),
     (env, path, options, weights, out))
SLOT(169, OrtStatus *, CreateSessionFromArrayWithPrepackedWeightsContainer,
     (const OrtEnv *env, const void *model, size_t size, const OrtSessionOptions *options,
      OrtPrepackedWeightsContainer *weights, OrtSession **out),
     (env, model, size, options, weights, out))
SLOT(238, OrtStatus *, GetSessionConfigEntry, (const OrtSessionOptions *options, const char *key, char *out, size_t *size),
     (options, key, out, size))
SLOT(260, OrtStatus *, RunAsync,
     (OrtSession *session, const OrtRunOptions *options, const char *const *input_names, const OrtValue *const *inputs,
      size_t input_count, const char *const *output_names, size_t output_count, OrtValue **outputs,
      void (*done)(void *, OrtValue **, size_t, OrtStatus *), void *argument),
     (session, options, input_names, inputs, input_count, output_names, output_count, outputs, done, argument))
SLOT(303, OrtStatus *, GetEpDevices, (const OrtEnv *env, const OrtEpDevice *const **devices, size_t *count), (env, devices, count))
SLOT(312, const char *, EpDevice_EpName, (const OrtEpDevice *device), (device))
SLOT(373, const char *, GetRunConfigEntry, (const OrtRunOptions *options, const char *key), (options, key))

#endif
