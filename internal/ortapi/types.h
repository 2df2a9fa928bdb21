// The parts of ONNX Runtime's C ABI that are not in the OrtApi table.
// TestDeclarationsMatchHeader checks them against the real header.

#ifndef ORTSHIM_TYPES_H
#define ORTSHIM_TYPES_H

#include <stddef.h>
#include <stdint.h>

typedef struct OrtApi OrtApi;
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

#endif
