// ORT's ABI for the CUDA execution provider.

#ifndef ORTSHIM_ABI_CUDA_H
#define ORTSHIM_ABI_CUDA_H

#include "abi_session.h"

typedef struct OrtCUDAProviderOptionsV2 OrtCUDAProviderOptionsV2;

// Where API 24 has this among the optional fields of an OrtEp; see plugin/tables.h.
enum { ORTSHIM_IsConcurrentRunSupported = 5 };

SLOT(131, OrtStatus *, CreateAllocator, (const OrtSession *session, const OrtMemoryInfo *info, OrtAllocator **out),
     (session, info, out))
SLOT(132, void, ReleaseAllocator, (OrtAllocator *allocator), (allocator))
SLOT(204, OrtStatus *, SessionOptionsAppendExecutionProvider_CUDA_V2,
     (OrtSessionOptions *options, const OrtCUDAProviderOptionsV2 *cuda), (options, cuda))
SLOT(205, OrtStatus *, CreateCUDAProviderOptions, (OrtCUDAProviderOptionsV2 **out), (out))
SLOT(206, OrtStatus *, UpdateCUDAProviderOptions,
     (OrtCUDAProviderOptionsV2 *cuda, const char *const *keys, const char *const *values, size_t count),
     (cuda, keys, values, count))
SLOT(208, void, ReleaseCUDAProviderOptions, (OrtCUDAProviderOptionsV2 *cuda), (cuda))
SLOT(384, void *, SyncStream_GetHandle, (OrtSyncStream *stream), (stream))

#endif
