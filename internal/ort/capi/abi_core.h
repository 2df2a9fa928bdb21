// ORT's ABI for environments, errors, memory infos and allocators.

#ifndef ORTSHIM_ABI_CORE_H
#define ORTSHIM_ABI_CORE_H

#include "slot.h"

typedef struct OrtEnv OrtEnv;
typedef struct OrtKeyValuePairs OrtKeyValuePairs;
typedef struct OrtMemoryInfo OrtMemoryInfo;
typedef struct OrtStatus OrtStatus;
typedef struct OrtSyncStream OrtSyncStream;

typedef enum { OrtDeviceAllocator = 0 } OrtAllocatorType;
typedef enum { OrtDeviceMemoryType_DEFAULT = 0, OrtDeviceMemoryType_HOST_ACCESSIBLE = 5 } OrtDeviceMemoryType;
typedef enum { ORT_OK = 0 } OrtErrorCode;
typedef enum { ORT_LOGGING_LEVEL_ERROR = 3 } OrtLoggingLevel;
typedef enum { OrtMemoryInfoDeviceType_CPU = 0 } OrtMemoryInfoDeviceType;
typedef enum { OrtMemTypeCPUInput = -2 } OrtMemType;

typedef struct OrtApiBase {
  const OrtApi *(*GetApi)(uint32_t version);
  const char *(*GetVersionString)(void);
} OrtApiBase;

typedef struct OrtAllocator {
  uint32_t version;
  void *(*Alloc)(struct OrtAllocator *self, size_t size);
  void (*Free)(struct OrtAllocator *self, void *p);
  const OrtMemoryInfo *(*Info)(const struct OrtAllocator *self);
  void *(*Reserve)(struct OrtAllocator *self, size_t size);
  OrtStatus *(*GetStats)(const struct OrtAllocator *self, OrtKeyValuePairs **out);
  void *(*AllocOnStream)(struct OrtAllocator *self, size_t size, OrtSyncStream *stream);
  OrtStatus *(*Shrink)(struct OrtAllocator *self);  // since API 25
} OrtAllocator;

SLOT(1, OrtErrorCode, GetErrorCode, (const OrtStatus *status), (status))
SLOT(2, const char *, GetErrorMessage, (const OrtStatus *status), (status))
SLOT(3, OrtStatus *, CreateEnv, (OrtLoggingLevel level, const char *id, OrtEnv **out), (level, id, out))
SLOT(6, OrtStatus *, DisableTelemetryEvents, (const OrtEnv *env), (env))
SLOT(71, OrtStatus *, MemoryInfoGetName, (const OrtMemoryInfo *info, const char **out), (info, out))
SLOT(72, OrtStatus *, MemoryInfoGetId, (const OrtMemoryInfo *info, int *out), (info, out))
SLOT(73, OrtStatus *, MemoryInfoGetMemType, (const OrtMemoryInfo *info, OrtMemType *out), (info, out))
SLOT(92, void, ReleaseEnv, (OrtEnv *env), (env))
SLOT(93, void, ReleaseStatus, (OrtStatus *status), (status))
SLOT(176, OrtStatus *, RegisterAllocator, (OrtEnv *env, OrtAllocator *allocator), (env, allocator))
SLOT(295, void, CreateKeyValuePairs, (OrtKeyValuePairs **out), (out))
SLOT(296, void, AddKeyValuePair, (OrtKeyValuePairs *pairs, const char *key, const char *value), (pairs, key, value))
SLOT(320, OrtStatus *, CreateMemoryInfo_V2,
     (const char *name, OrtMemoryInfoDeviceType device, uint32_t vendor, int32_t id, OrtDeviceMemoryType memory,
      size_t alignment, OrtAllocatorType allocator, OrtMemoryInfo **out),
     (name, device, vendor, id, memory, alignment, allocator, out))
SLOT(376, OrtStatus *, GetSharedAllocator, (OrtEnv *env, const OrtMemoryInfo *info, OrtAllocator **out), (env, info, out))

static inline const OrtApiBase *ortshim_GetApiBase(uintptr_t entry) { return ((const OrtApiBase *(*)(void))entry)(); }
static inline const OrtApi *ortshim_GetApi(const OrtApiBase *base, uint32_t version) { return base->GetApi(version); }
static inline const char *ortshim_GetVersionString(const OrtApiBase *base) { return base->GetVersionString(); }

#endif
