// ORT's ABI for values and their types.

#ifndef ORTSHIM_ABI_VALUE_H
#define ORTSHIM_ABI_VALUE_H

#include "abi_core.h"

typedef struct OrtMapTypeInfo OrtMapTypeInfo;
typedef struct OrtOptionalTypeInfo OrtOptionalTypeInfo;
typedef struct OrtSequenceTypeInfo OrtSequenceTypeInfo;
typedef struct OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo;
typedef struct OrtTypeInfo OrtTypeInfo;
typedef struct OrtValue OrtValue;

typedef enum { ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING = 8 } ONNXTensorElementDataType;
typedef enum { ONNX_TYPE_TENSOR = 1, ONNX_TYPE_SEQUENCE = 2, ONNX_TYPE_MAP = 3, ONNX_TYPE_OPTIONAL = 6 } ONNXType;

SLOT(48, OrtStatus *, CreateTensorAsOrtValue,
     (OrtAllocator *allocator, const int64_t *shape, size_t rank, ONNXTensorElementDataType type, OrtValue **out),
     (allocator, shape, rank, type, out))
SLOT(49, OrtStatus *, CreateTensorWithDataAsOrtValue,
     (const OrtMemoryInfo *info, void *data, size_t size, const int64_t *shape, size_t rank,
      ONNXTensorElementDataType type, OrtValue **out),
     (info, data, size, shape, rank, type, out))
SLOT(51, OrtStatus *, GetTensorMutableData, (OrtValue *value, void **out), (value, out))
SLOT(53, OrtStatus *, GetStringTensorDataLength, (const OrtValue *value, size_t *out), (value, out))
SLOT(54, OrtStatus *, GetStringTensorContent,
     (const OrtValue *value, void *text, size_t size, size_t *offsets, size_t count), (value, text, size, offsets, count))
SLOT(55, OrtStatus *, CastTypeInfoToTensorInfo, (const OrtTypeInfo *info, const OrtTensorTypeAndShapeInfo **out), (info, out))
SLOT(56, OrtStatus *, GetOnnxTypeFromTypeInfo, (const OrtTypeInfo *info, ONNXType *out), (info, out))
SLOT(60, OrtStatus *, GetTensorElementType, (const OrtTensorTypeAndShapeInfo *info, ONNXTensorElementDataType *out), (info, out))
SLOT(61, OrtStatus *, GetDimensionsCount, (const OrtTensorTypeAndShapeInfo *info, size_t *out), (info, out))
SLOT(62, OrtStatus *, GetDimensions, (const OrtTensorTypeAndShapeInfo *info, int64_t *out, size_t rank), (info, out, rank))
SLOT(63, OrtStatus *, GetSymbolicDimensions,
     (const OrtTensorTypeAndShapeInfo *info, const char **out, size_t rank), (info, out, rank))
SLOT(65, OrtStatus *, GetTensorTypeAndShape, (const OrtValue *value, OrtTensorTypeAndShapeInfo **out), (value, out))
SLOT(67, OrtStatus *, GetValueType, (const OrtValue *value, ONNXType *out), (value, out))
SLOT(80, OrtStatus *, GetValue, (const OrtValue *value, int i, OrtAllocator *allocator, OrtValue **out), (value, i, allocator, out))
SLOT(81, OrtStatus *, GetValueCount, (const OrtValue *value, size_t *out), (value, out))
SLOT(82, OrtStatus *, CreateValue, (const OrtValue *const *items, size_t count, ONNXType type, OrtValue **out), (items, count, type, out))
SLOT(96, void, ReleaseValue, (OrtValue *value), (value))
SLOT(98, void, ReleaseTypeInfo, (OrtTypeInfo *info), (info))
SLOT(99, void, ReleaseTensorTypeAndShapeInfo, (OrtTensorTypeAndShapeInfo *info), (info))
SLOT(103, OrtStatus *, CastTypeInfoToMapTypeInfo, (const OrtTypeInfo *info, const OrtMapTypeInfo **out), (info, out))
SLOT(104, OrtStatus *, CastTypeInfoToSequenceTypeInfo, (const OrtTypeInfo *info, const OrtSequenceTypeInfo **out), (info, out))
SLOT(105, OrtStatus *, GetMapKeyType, (const OrtMapTypeInfo *info, ONNXTensorElementDataType *out), (info, out))
SLOT(106, OrtStatus *, GetMapValueType, (const OrtMapTypeInfo *info, OrtTypeInfo **out), (info, out))
SLOT(107, OrtStatus *, GetSequenceElementType, (const OrtSequenceTypeInfo *info, OrtTypeInfo **out), (info, out))
SLOT(192, OrtStatus *, HasValue, (const OrtValue *value, int *out), (value, out))
SLOT(194, OrtStatus *, GetTensorMemoryInfo, (const OrtValue *value, const OrtMemoryInfo **out), (value, out))
SLOT(225, void, MemoryInfoGetDeviceType, (const OrtMemoryInfo *info, OrtMemoryInfoDeviceType *out), (info, out))
SLOT(250, OrtStatus *, CastTypeInfoToOptionalTypeInfo, (const OrtTypeInfo *info, const OrtOptionalTypeInfo **out), (info, out))
SLOT(251, OrtStatus *, GetOptionalContainedTypeInfo, (const OrtOptionalTypeInfo *info, OrtTypeInfo **out), (info, out))
SLOT(252, OrtStatus *, GetResizedStringTensorElementBuffer,
     (OrtValue *value, size_t i, size_t size, char **out), (value, i, size, out))

#endif
