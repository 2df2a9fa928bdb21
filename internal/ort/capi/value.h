// Calls on values that every run makes. Each batches several of ORT's into one
// crossing, and passes structs by value so that nothing escapes to the Go heap.

#ifndef ORTSHIM_VALUE_H
#define ORTSHIM_VALUE_H

#include "abi_value.h"

enum { ORTSHIM_MAX_RANK = 32 };

typedef struct {
  size_t rank;  // dims is unset if this is above ORTSHIM_MAX_RANK
  int64_t dims[ORTSHIM_MAX_RANK];
} ortshim_shape;

typedef struct {
  OrtStatus *status;
  OrtValue *value;
} ortshim_created;

static inline ortshim_created ortshim_wrap(const OrtApi *api, const OrtMemoryInfo *memory, uintptr_t data, size_t size,
                                           ortshim_shape shape, ONNXTensorElementDataType type) {
  ortshim_created c = {0};
  c.status = ortshim_CreateTensorWithDataAsOrtValue(api, memory, (void *)data, size, shape.dims, shape.rank, type, &c.value);
  return c;
}

typedef struct {
  OrtStatus *status;
  int present;
  ONNXType kind;
  // Only for a tensor:
  ONNXTensorElementDataType element;
  OrtMemoryInfoDeviceType device;
  const OrtMemoryInfo *memory;
  uintptr_t data;
  ortshim_shape shape;
} ortshim_inspected;

static inline ortshim_inspected ortshim_inspect(const OrtApi *api, OrtValue *value) {
  ortshim_inspected v = {0};
  OrtTensorTypeAndShapeInfo *info = NULL;
  void *data = NULL;
  if ((v.status = ortshim_HasValue(api, value, &v.present)) || !v.present ||
      (v.status = ortshim_GetValueType(api, value, &v.kind)) || v.kind != ONNX_TYPE_TENSOR ||
      (v.status = ortshim_GetTensorMutableData(api, value, &data)) ||
      (v.status = ortshim_GetTensorMemoryInfo(api, value, &v.memory)) ||
      (v.status = ortshim_GetTensorTypeAndShape(api, value, &info))) {
    return v;
  }
  v.data = (uintptr_t)data;
  ortshim_MemoryInfoGetDeviceType(api, v.memory, &v.device);
  if (!(v.status = ortshim_GetTensorElementType(api, info, &v.element)) &&
      !(v.status = ortshim_GetDimensionsCount(api, info, &v.shape.rank)) && v.shape.rank <= ORTSHIM_MAX_RANK) {
    v.status = ortshim_GetDimensions(api, info, v.shape.dims, v.shape.rank);
  }
  ortshim_ReleaseTensorTypeAndShapeInfo(api, info);
  return v;
}

#endif
