package capi

// #include "abi_standin.h"
import "C"

import "unsafe"

// An Extent is where the elements of one of the program's tensors lie.
type Extent struct{ Addr, Size uintptr }

// Overlaps reports whether two extents share a byte.
func (e Extent) Overlaps(other Extent) bool {
	return max(e.Addr, other.Addr) < min(e.Addr+e.Size, other.Addr+other.Size)
}

// Extent locates an OrtValue. It is empty for nil, and for anything but a tensor
// of numbers.
func (l *Library) Extent(value unsafe.Pointer) Extent {
	var out struct {
		size C.size_t
		data unsafe.Pointer
	}
	if value == nil ||
		l.check(C.ortshim_GetTensorSizeInBytes(l.api, (*C.OrtValue)(value), &out.size)) != nil ||
		l.check(C.ortshim_GetTensorMutableData(l.api, (*C.OrtValue)(value), &out.data)) != nil {
		return Extent{}
	}
	return Extent{uintptr(out.data), uintptr(out.size)}
}

// BoundOutputs locates the outputs of an OrtIoBinding.
func (l *Library) BoundOutputs(binding unsafe.Pointer) (extents []Extent, err error) {
	err = l.takeBoundOutputs((*C.OrtIoBinding)(binding), func(_ int, v Value) {
		extents = append(extents, l.Extent(unsafe.Pointer(v)))
		l.Release(v)
	})
	return extents, err
}
