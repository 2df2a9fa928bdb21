// The slots of the OrtApi table that ortshim calls, in table order:
//
//   SLOT(index, result, name, (parameters), (arguments))
//
// The includer defines SLOT. TestDeclarationsMatchHeader checks each index and
// signature against the real header.

SLOT(1, OrtErrorCode, GetErrorCode, (const OrtStatus *status), (status))
SLOT(2, const char *, GetErrorMessage, (const OrtStatus *status), (status))
SLOT(3, OrtStatus *, CreateEnv, (OrtLoggingLevel level, const char *id, OrtEnv **out), (level, id, out))
SLOT(6, OrtStatus *, DisableTelemetryEvents, (const OrtEnv *env), (env))
SLOT(71, OrtStatus *, MemoryInfoGetName, (const OrtMemoryInfo *info, const char **out), (info, out))
SLOT(72, OrtStatus *, MemoryInfoGetId, (const OrtMemoryInfo *info, int *out), (info, out))
SLOT(73, OrtStatus *, MemoryInfoGetMemType, (const OrtMemoryInfo *info, OrtMemType *out), (info, out))
SLOT(93, void, ReleaseStatus, (OrtStatus *status), (status))
SLOT(176, OrtStatus *, RegisterAllocator, (OrtEnv *env, OrtAllocator *allocator), (env, allocator))
SLOT(295, void, CreateKeyValuePairs, (OrtKeyValuePairs **out), (out))
SLOT(296, void, AddKeyValuePair, (OrtKeyValuePairs *pairs, const char *key, const char *value), (pairs, key, value))
SLOT(320, OrtStatus *, CreateMemoryInfo_V2,
     (const char *name, OrtMemoryInfoDeviceType device, uint32_t vendor, int32_t id, OrtDeviceMemoryType memory,
      size_t alignment, OrtAllocatorType allocator, OrtMemoryInfo **out),
     (name, device, vendor, id, memory, alignment, allocator, out))
SLOT(376, OrtStatus *, GetSharedAllocator, (OrtEnv *env, const OrtMemoryInfo *info, OrtAllocator **out), (env, info, out))
