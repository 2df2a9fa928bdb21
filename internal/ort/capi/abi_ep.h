// ORT's ABI for plugin execution providers.

#ifndef ORTSHIM_ABI_EP_H
#define ORTSHIM_ABI_EP_H

#include <stdbool.h>

#include "abi_loop.h"

typedef struct OrtEpApi OrtEpApi;
typedef struct OrtEpDevice OrtEpDevice;
typedef struct OrtEpGraphSupportInfo OrtEpGraphSupportInfo;
typedef struct OrtGraph OrtGraph;
typedef struct OrtHardwareDevice OrtHardwareDevice;
typedef struct OrtLogger OrtLogger;
typedef struct OrtMemoryDevice OrtMemoryDevice;
typedef struct OrtNode OrtNode;
typedef struct OrtNodeComputeContext OrtNodeComputeContext;
typedef struct OrtNodeFusionOptions OrtNodeFusionOptions;
typedef struct OrtOpAttr OrtOpAttr;
typedef struct OrtSyncStreamImpl OrtSyncStreamImpl;
typedef struct OrtValueInfo OrtValueInfo;

typedef enum { OrtCompiledModelCompatibility_EP_NOT_APPLICABLE = 0 } OrtCompiledModelCompatibility;
typedef enum { OrtEpDataLayout_NCHW = 0 } OrtEpDataLayout;
typedef enum { OrtHardwareDeviceType_CPU = 0 } OrtHardwareDeviceType;
typedef enum { ORT_OP_ATTR_INT = 1, ORT_OP_ATTR_STRING = 5 } OrtOpAttrType;

typedef struct OrtNodeComputeInfo {
  uint32_t ort_version_supported;
  OrtStatus *(*CreateState)(struct OrtNodeComputeInfo *self, OrtNodeComputeContext *context, void **state);
  OrtStatus *(*Compute)(struct OrtNodeComputeInfo *self, void *state, OrtKernelContext *context);
  void (*ReleaseState)(struct OrtNodeComputeInfo *self, void *state);
} OrtNodeComputeInfo;

typedef struct OrtDataTransferImpl {
  uint32_t ort_version_supported;
  void (*Release)(struct OrtDataTransferImpl *self);
  bool (*CanCopy)(const struct OrtDataTransferImpl *self, const OrtMemoryDevice *src, const OrtMemoryDevice *dst);
  OrtStatus *(*CopyTensors)(struct OrtDataTransferImpl *self, const OrtValue **src, OrtValue **dst, OrtSyncStream **streams, size_t count);
} OrtDataTransferImpl;

// Optional fields follow these two; see plugin/tables.h.
typedef struct OrtEp {
  uint32_t ort_version_supported;
  const char *(*GetName)(const struct OrtEp *self);
  OrtStatus *(*GetCapability)(struct OrtEp *self, const OrtGraph *graph, OrtEpGraphSupportInfo *claims);
  OrtStatus *(*Compile)(struct OrtEp *self, const OrtGraph **graphs, const OrtNode **fused, size_t count, OrtNodeComputeInfo **out, OrtNode **contexts);
  void (*ReleaseNodeComputeInfos)(struct OrtEp *self, OrtNodeComputeInfo **infos, size_t count);
  OrtStatus *(*GetPreferredDataLayout)(struct OrtEp *self, OrtEpDataLayout *out);
  OrtStatus *(*ShouldConvertDataLayoutForOp)(struct OrtEp *self, const char *domain, const char *op, OrtEpDataLayout layout, int *out);
  OrtStatus *(*SetDynamicOptions)(struct OrtEp *self, const char *const *keys, const char *const *values, size_t count);
  OrtStatus *(*OnRunStart)(struct OrtEp *self, const OrtRunOptions *options);
} OrtEp;

typedef struct OrtEpFactory {
  uint32_t ort_version_supported;
  const char *(*GetName)(const struct OrtEpFactory *self);
  const char *(*GetVendor)(const struct OrtEpFactory *self);
  OrtStatus *(*GetSupportedDevices)(struct OrtEpFactory *self, const OrtHardwareDevice *const *hardware, size_t count, OrtEpDevice **out, size_t capacity, size_t *written);
  OrtStatus *(*CreateEp)(struct OrtEpFactory *self, const OrtHardwareDevice *const *hardware, const OrtKeyValuePairs *const *metadata, size_t count, const OrtSessionOptions *options, const OrtLogger *logger, OrtEp **out);
  void (*ReleaseEp)(struct OrtEpFactory *self, OrtEp *ep);
  uint32_t (*GetVendorId)(const struct OrtEpFactory *self);
  const char *(*GetVersion)(const struct OrtEpFactory *self);
  OrtStatus *(*ValidateCompiledModelCompatibilityInfo)(struct OrtEpFactory *self, const OrtHardwareDevice *const *hardware, size_t count, const char *info, OrtCompiledModelCompatibility *out);
  OrtStatus *(*CreateAllocator)(struct OrtEpFactory *self, const OrtMemoryInfo *info, const OrtKeyValuePairs *options, OrtAllocator **out);
  void (*ReleaseAllocator)(struct OrtEpFactory *self, OrtAllocator *allocator);
  OrtStatus *(*CreateDataTransfer)(struct OrtEpFactory *self, OrtDataTransferImpl **out);
  bool (*IsStreamAware)(const struct OrtEpFactory *self);
} OrtEpFactory;

SLOT(0, OrtStatus *, CreateStatus, (OrtErrorCode code, const char *message), (code, message))
SLOT(90, OrtStatus *, KernelContext_GetInput, (const OrtKernelContext *context, size_t i, const OrtValue **out), (context, i, out))
SLOT(272, OrtStatus *, ReadOpAttr,
     (const OrtOpAttr *attribute, OrtOpAttrType type, void *out, size_t capacity, size_t *size),
     (attribute, type, out, capacity, size))
SLOT(289, OrtStatus *, GetValueInfoName, (const OrtValueInfo *value, const char **out), (value, out))
SLOT(290, OrtStatus *, GetValueInfoTypeInfo, (const OrtValueInfo *value, const OrtTypeInfo **out), (value, out))
SLOT(297, const char *, GetKeyValue, (const OrtKeyValuePairs *pairs, const char *key), (pairs, key))
SLOT(300, void, ReleaseKeyValuePairs, (OrtKeyValuePairs *pairs), (pairs))
SLOT(301, OrtStatus *, RegisterExecutionProviderLibrary, (OrtEnv *env, const char *name, const ORTCHAR_T *path), (env, name, path))
SLOT(304, OrtStatus *, SessionOptionsAppendExecutionProvider_V2,
     (OrtSessionOptions *options, OrtEnv *env, const OrtEpDevice *const *devices, size_t device_count,
      const char *const *keys, const char *const *values, size_t count),
     (options, env, devices, device_count, keys, values, count))
SLOT(307, OrtHardwareDeviceType, HardwareDevice_Type, (const OrtHardwareDevice *device), (device))
SLOT(318, OrtStatus *, GetTensorSizeInBytes, (const OrtValue *value, size_t *out), (value, out))
SLOT(334, OrtStatus *, Graph_GetModelPath, (const OrtGraph *graph, const ORTCHAR_T **out), (graph, out))
SLOT(344, OrtStatus *, Graph_GetNumNodes, (const OrtGraph *graph, size_t *out), (graph, out))
SLOT(345, OrtStatus *, Graph_GetNodes, (const OrtGraph *graph, const OrtNode **out, size_t count), (graph, out, count))
SLOT(349, OrtStatus *, Node_GetName, (const OrtNode *node, const char **out), (node, out))
SLOT(350, OrtStatus *, Node_GetOperatorType, (const OrtNode *node, const char **out), (node, out))
SLOT(351, OrtStatus *, Node_GetDomain, (const OrtNode *node, const char **out), (node, out))
SLOT(353, OrtStatus *, Node_GetNumInputs, (const OrtNode *node, size_t *out), (node, out))
SLOT(354, OrtStatus *, Node_GetInputs, (const OrtNode *node, const OrtValueInfo **out, size_t count), (node, out, count))
SLOT(355, OrtStatus *, Node_GetNumOutputs, (const OrtNode *node, size_t *out), (node, out))
SLOT(356, OrtStatus *, Node_GetOutputs, (const OrtNode *node, const OrtValueInfo **out, size_t count), (node, out, count))
SLOT(361, OrtStatus *, Node_GetAttributeByName, (const OrtNode *node, const char *name, const OrtOpAttr **out), (node, name, out))

// EP_SLOT is SLOT for the OrtEpApi table, which GetEpApi returns.
enum { ORTSHIM_GetEpApi = 317 };
#define EP_SLOT(index, result, name, parameters, arguments)                       \
  static inline result ortshim_##name ORTSHIM_WITH_API parameters {               \
    const OrtEpApi *table = ((const OrtEpApi *(*const *)(void))api)[ORTSHIM_GetEpApi](); \
    return ((result(*const *) parameters)table)[index] arguments;                 \
  }

EP_SLOT(0, OrtStatus *, CreateEpDevice,
        (OrtEpFactory *factory, const OrtHardwareDevice *hardware, const OrtKeyValuePairs *metadata,
         const OrtKeyValuePairs *options, OrtEpDevice **out),
        (factory, hardware, metadata, options, out))
EP_SLOT(2, OrtStatus *, EpGraphSupportInfo_AddNodesToFuse,
        (OrtEpGraphSupportInfo *claims, const OrtNode *const *nodes, size_t count, const OrtNodeFusionOptions *options),
        (claims, nodes, count, options))
EP_SLOT(5, OrtStatus *, EpDevice_AddAllocatorInfo, (OrtEpDevice *device, const OrtMemoryInfo *info), (device, info))
EP_SLOT(7, const OrtMemoryDevice *, Value_GetMemoryDevice, (const OrtValue *value), (value))
EP_SLOT(9, OrtMemoryInfoDeviceType, MemoryDevice_GetDeviceType, (const OrtMemoryDevice *device), (device))
EP_SLOT(10, OrtDeviceMemoryType, MemoryDevice_GetMemoryType, (const OrtMemoryDevice *device), (device))
EP_SLOT(11, uint32_t, MemoryDevice_GetVendorId, (const OrtMemoryDevice *device), (device))
EP_SLOT(12, uint32_t, MemoryDevice_GetDeviceId, (const OrtMemoryDevice *device), (device))

#endif
