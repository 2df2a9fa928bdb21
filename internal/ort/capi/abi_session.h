// ORT's ABI for sessions, their options and their runs.

#ifndef ORTSHIM_ABI_SESSION_H
#define ORTSHIM_ABI_SESSION_H

#include "abi_value.h"

typedef struct OrtModelMetadata OrtModelMetadata;
typedef struct OrtRunOptions OrtRunOptions;
typedef struct OrtSession OrtSession;
typedef struct OrtSessionOptions OrtSessionOptions;

#ifdef _WIN32
typedef uint16_t ORTCHAR_T;
#else
typedef char ORTCHAR_T;
#endif

SLOT(7, OrtStatus *, CreateSession,
     (const OrtEnv *env, const ORTCHAR_T *path, const OrtSessionOptions *options, OrtSession **out),
     (env, path, options, out))
SLOT(8, OrtStatus *, CreateSessionFromArray,
     (const OrtEnv *env, const void *model, size_t size, const OrtSessionOptions *options, OrtSession **out),
     (env, model, size, options, out))
SLOT(9, OrtStatus *, Run,
     (OrtSession *session, const OrtRunOptions *options, const char *const *input_names, const OrtValue *const *inputs,
      size_t input_count, const char *const *output_names, size_t output_count, OrtValue **outputs),
     (session, options, input_names, inputs, input_count, output_names, output_count, outputs))
SLOT(10, OrtStatus *, CreateSessionOptions, (OrtSessionOptions **out), (out))
SLOT(12, OrtStatus *, CloneSessionOptions, (const OrtSessionOptions *options, OrtSessionOptions **out), (options, out))
SLOT(17, OrtStatus *, DisableMemPattern, (OrtSessionOptions *options), (options))
SLOT(24, OrtStatus *, SetIntraOpNumThreads, (OrtSessionOptions *options, int threads), (options, threads))
SLOT(30, OrtStatus *, SessionGetInputCount, (const OrtSession *session, size_t *out), (session, out))
SLOT(31, OrtStatus *, SessionGetOutputCount, (const OrtSession *session, size_t *out), (session, out))
SLOT(32, OrtStatus *, SessionGetOverridableInitializerCount, (const OrtSession *session, size_t *out), (session, out))
SLOT(33, OrtStatus *, SessionGetInputTypeInfo, (const OrtSession *session, size_t i, OrtTypeInfo **out), (session, i, out))
SLOT(34, OrtStatus *, SessionGetOutputTypeInfo, (const OrtSession *session, size_t i, OrtTypeInfo **out), (session, i, out))
SLOT(35, OrtStatus *, SessionGetOverridableInitializerTypeInfo,
     (const OrtSession *session, size_t i, OrtTypeInfo **out), (session, i, out))
SLOT(36, OrtStatus *, SessionGetInputName,
     (const OrtSession *session, size_t i, OrtAllocator *allocator, char **out), (session, i, allocator, out))
SLOT(37, OrtStatus *, SessionGetOutputName,
     (const OrtSession *session, size_t i, OrtAllocator *allocator, char **out), (session, i, allocator, out))
SLOT(38, OrtStatus *, SessionGetOverridableInitializerName,
     (const OrtSession *session, size_t i, OrtAllocator *allocator, char **out), (session, i, allocator, out))
SLOT(39, OrtStatus *, CreateRunOptions, (OrtRunOptions **out), (out))
SLOT(41, OrtStatus *, RunOptionsSetRunLogSeverityLevel, (OrtRunOptions *options, int level), (options, level))
SLOT(46, OrtStatus *, RunOptionsSetTerminate, (OrtRunOptions *options), (options))
SLOT(47, OrtStatus *, RunOptionsUnsetTerminate, (OrtRunOptions *options), (options))
SLOT(76, OrtStatus *, AllocatorFree, (OrtAllocator *allocator, void *p), (allocator, p))
SLOT(78, OrtStatus *, GetAllocatorWithDefaultOptions, (OrtAllocator **out), (out))
SLOT(95, void, ReleaseSession, (OrtSession *session), (session))
SLOT(97, void, ReleaseRunOptions, (OrtRunOptions *options), (options))
SLOT(100, void, ReleaseSessionOptions, (OrtSessionOptions *options), (options))
SLOT(111, OrtStatus *, SessionGetModelMetadata, (const OrtSession *session, OrtModelMetadata **out), (session, out))
SLOT(112, OrtStatus *, ModelMetadataGetProducerName,
     (const OrtModelMetadata *model, OrtAllocator *allocator, char **out), (model, allocator, out))
SLOT(113, OrtStatus *, ModelMetadataGetGraphName,
     (const OrtModelMetadata *model, OrtAllocator *allocator, char **out), (model, allocator, out))
SLOT(114, OrtStatus *, ModelMetadataGetDomain,
     (const OrtModelMetadata *model, OrtAllocator *allocator, char **out), (model, allocator, out))
SLOT(115, OrtStatus *, ModelMetadataGetDescription,
     (const OrtModelMetadata *model, OrtAllocator *allocator, char **out), (model, allocator, out))
SLOT(116, OrtStatus *, ModelMetadataLookupCustomMetadataMap,
     (const OrtModelMetadata *model, OrtAllocator *allocator, const char *key, char **out), (model, allocator, key, out))
SLOT(117, OrtStatus *, ModelMetadataGetVersion, (const OrtModelMetadata *model, int64_t *out), (model, out))
SLOT(118, void, ReleaseModelMetadata, (OrtModelMetadata *model), (model))
SLOT(123, OrtStatus *, ModelMetadataGetCustomMetadataMapKeys,
     (const OrtModelMetadata *model, OrtAllocator *allocator, char ***keys, int64_t *count), (model, allocator, keys, count))
SLOT(130, OrtStatus *, AddSessionConfigEntry,
     (OrtSessionOptions *options, const char *key, const char *value), (options, key, value))

#endif
