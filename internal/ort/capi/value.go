package capi

// #include "value.h"
import "C"

import (
	"errors"
	"fmt"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/tensor"
)

// A Value is an OrtValue. Whoever is given a new one must [Library.Release] it.
type Value = *C.OrtValue

const _ = uint(C.ORTSHIM_MAX_RANK - tensor.MaxRank) // every tensor's shape fits

// Wrap returns a value for the contiguous tensor t, whose first byte is at addr
// in memory. The value does not own those bytes, and releasing it does not
// touch them.
func (l *Library) Wrap(t *tensor.Tensor, addr provider.Addr, memory MemoryInfo) (Value, error) {
	c := C.ortshim_wrap(l.api, memory, C.uintptr_t(addr), C.size_t(t.Size()), shapeOf(t), C.ONNXTensorElementDataType(t.Type()))
	return c.value, l.check(c.status)
}

func shapeOf(t *tensor.Tensor) C.ortshim_shape {
	shape := C.ortshim_shape{rank: C.size_t(t.Rank())}
	for axis := range t.Rank() {
		shape.dims[axis] = C.int64_t(t.Dim(axis))
	}
	return shape
}

// Release releases a value, unless it is nil.
func (l *Library) Release(v Value) {
	if v != nil {
		C.ortshim_ReleaseValue(l.api, v)
	}
}

// Contents says what a value holds. All but Type are set only for a tensor.
type Contents struct {
	Type   dtype.Type // Undefined for an empty optional
	Shape  []int
	Addr   provider.Addr
	Memory memoryinfo.Info
}

// Inspect returns what v holds, with the shape appended to scratch.
func (l *Library) Inspect(v Value, scratch []int) (Contents, error) {
	got := C.ortshim_inspect(l.api, v)
	switch {
	case got.status != nil || got.present == 0:
		return Contents{}, l.check(got.status)
	case got.kind == C.ONNX_TYPE_SEQUENCE:
		return Contents{Type: dtype.Sequence}, nil
	case got.kind == C.ONNX_TYPE_MAP:
		return Contents{Type: dtype.Map}, nil
	case got.kind != C.ONNX_TYPE_TENSOR:
		return Contents{}, fmt.Errorf("%w: a sparse or opaque value", errors.ErrUnsupported)
	case got.shape.rank > tensor.MaxRank:
		return Contents{}, fmt.Errorf("%w: rank %d is above the limit of %d", tensor.ErrShape, got.shape.rank, tensor.MaxRank)
	}
	c := Contents{Type: dtype.Type(got.element), Shape: scratch, Addr: provider.Addr(got.data)}
	for _, n := range got.shape.dims[:got.shape.rank] {
		c.Shape = append(c.Shape, int(n))
	}
	var err error
	if got.device != C.OrtMemoryInfoDeviceType_CPU { // which is Host, whatever its name
		c.Memory, err = l.Describe(got.memory)
	}
	return c, err
}
