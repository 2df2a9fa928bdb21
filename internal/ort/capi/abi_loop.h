// ORT's ABI for a custom operator that runs a parallel loop.

#ifndef ORTSHIM_ABI_LOOP_H
#define ORTSHIM_ABI_LOOP_H

#include "abi_session.h"

typedef struct OrtCustomOpDomain OrtCustomOpDomain;
typedef struct OrtKernelContext OrtKernelContext;
typedef struct OrtKernelInfo OrtKernelInfo;

typedef enum { ORT_DISABLE_ALL = 0 } GraphOptimizationLevel;
typedef enum { INPUT_OUTPUT_REQUIRED = 0 } OrtCustomOpInputOutputCharacteristic;

// The fields of version 13. ORT calls them whatever version says, and may test
// later ones for NULL.
typedef struct OrtCustomOp {
  uint32_t version;
  void *(*CreateKernel)(const struct OrtCustomOp *op, const OrtApi *api, const OrtKernelInfo *info);
  const char *(*GetName)(const struct OrtCustomOp *op);
  const char *(*GetExecutionProviderType)(const struct OrtCustomOp *op);
  ONNXTensorElementDataType (*GetInputType)(const struct OrtCustomOp *op, size_t index);
  size_t (*GetInputTypeCount)(const struct OrtCustomOp *op);
  ONNXTensorElementDataType (*GetOutputType)(const struct OrtCustomOp *op, size_t index);
  size_t (*GetOutputTypeCount)(const struct OrtCustomOp *op);
  void (*KernelCompute)(void *kernel, OrtKernelContext *context);
  void (*KernelDestroy)(void *kernel);
  OrtCustomOpInputOutputCharacteristic (*GetInputCharacteristic)(const struct OrtCustomOp *op, size_t index);
  OrtCustomOpInputOutputCharacteristic (*GetOutputCharacteristic)(const struct OrtCustomOp *op, size_t index);
  OrtMemType (*GetInputMemoryType)(const struct OrtCustomOp *op, size_t index);
} OrtCustomOp;

SLOT(19, OrtStatus *, DisableCpuMemArena, (OrtSessionOptions *options), (options))
SLOT(23, OrtStatus *, SetSessionGraphOptimizationLevel, (OrtSessionOptions *options, GraphOptimizationLevel level), (options, level))
SLOT(26, OrtStatus *, CreateCustomOpDomain, (const char *name, OrtCustomOpDomain **out), (name, out))
SLOT(27, OrtStatus *, CustomOpDomain_Add, (OrtCustomOpDomain *domain, const OrtCustomOp *op), (domain, op))
SLOT(28, OrtStatus *, AddCustomOpDomain, (OrtSessionOptions *options, OrtCustomOpDomain *domain), (options, domain))
SLOT(91, OrtStatus *, KernelContext_GetOutput,
     (OrtKernelContext *context, size_t index, const int64_t *shape, size_t rank, OrtValue **out),
     (context, index, shape, rank, out))
SLOT(101, void, ReleaseCustomOpDomain, (OrtCustomOpDomain *domain), (domain))
SLOT(274, OrtStatus *, KernelContext_ParallelFor,
     (const OrtKernelContext *context, void (*body)(void *, size_t), size_t total, size_t batches, void *arg),
     (context, body, total, batches, arg))

#endif
