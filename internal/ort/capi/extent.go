package capi

/*
#include "abi_hooks.h"

typedef struct {
  uintptr_t data;
  size_t size;
} ortshim_extent;

// It is empty for NULL, and for anything but a tensor of numbers.
static inline ortshim_extent ortshim_extent_of(const OrtApi *api, uintptr_t value) {
  void *data;
  size_t size;
  if (!value) return (ortshim_extent){0};
  OrtStatus *status = ortshim_GetTensorSizeInBytes(api, (OrtValue *)value, &size);
  if (!status) status = ortshim_GetTensorMutableData(api, (OrtValue *)value, &data);
  if (!status) return (ortshim_extent){(uintptr_t)data, size};
  ortshim_ReleaseStatus(api, status);
  return (ortshim_extent){0};
}
*/
import "C"

import (
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/span"
	"github.com/ortshim/go-ortshim/memoryinfo"
)

// SpanOf returns where the elements of the OrtValue at an address lie. It is empty
// for zero, and for anything but a tensor of numbers. It takes every address for
// the host's, which can only make two spans seem to overlap.
func (l *Library) SpanOf(value uintptr) span.Span {
	extent := C.ortshim_extent_of(l.api, C.uintptr_t(value))
	return span.Of(memoryinfo.Host, uintptr(extent.data), int(extent.size))
}

// BoundOutputs locates the outputs of an OrtIoBinding.
func (l *Library) BoundOutputs(binding unsafe.Pointer) (spans []span.Span, err error) {
	err = l.takeBoundOutputs((*C.OrtIoBinding)(binding), func(_ int, v Value) {
		spans = append(spans, l.SpanOf(uintptr(unsafe.Pointer(v))))
		l.Release(v)
	})
	return spans, err
}
