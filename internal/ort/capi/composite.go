package capi

// #include "value.h"
import "C"

import (
	"unsafe"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/onnx"
	"github.com/ortshim/go-ortshim/tensor"
)

// NewStrings returns a copy of a tensor of strings, from an OrtAllocator. Any bytes
// survive, NUL too.
func (l *Library) NewStrings(t *tensor.Tensor, allocator unsafe.Pointer) (Value, error) {
	texts, err := tensor.Strings(t)
	if err != nil {
		return nil, err
	}
	var (
		v      Value
		buffer *C.char
		shape  = shapeOf(t)
	)
	err = l.check(C.ortshim_CreateTensorAsOrtValue(l.api, (*C.OrtAllocator)(allocator), &shape.dims[0], shape.rank, C.ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING, &v))
	if err != nil {
		return nil, err
	}
	for i, text := range texts {
		if err := l.check(C.ortshim_GetResizedStringTensorElementBuffer(l.api, v, C.size_t(i), C.size_t(len(text)), &buffer)); err != nil {
			l.Release(v)
			return nil, err
		}
		copy(unsafe.Slice((*byte)(unsafe.Pointer(buffer)), len(text)), text)
	}
	return v, nil
}

// Strings returns a copy of the tensor of strings in v, which has that shape.
func (l *Library) Strings(v Value, shape []int) (*tensor.Tensor, error) {
	count := 1
	for _, n := range shape {
		count *= n
	}
	var size C.size_t
	if err := l.check(C.ortshim_GetStringTensorDataLength(l.api, v, &size)); err != nil {
		return nil, err
	}
	joined, offsets := make([]byte, size+1), make([]C.size_t, count+1)
	if err := l.check(C.ortshim_GetStringTensorContent(l.api, v, unsafe.Pointer(&joined[0]), size, &offsets[0], C.size_t(count))); err != nil {
		return nil, err
	}
	offsets[count] = size
	texts := make([]string, count)
	for i := range texts {
		texts[i] = string(joined[offsets[i]:offsets[i+1]])
	}
	return tensor.FromStrings(texts, shape...)
}

// Compose returns a [dtype.Sequence] of one or more items, or a [dtype.Map] of
// keys and values. The items may then be released, but it may still use their
// memory.
func (l *Library) Compose(typ dtype.Type, items []Value) (Value, error) {
	var kind C.ONNXType = C.ONNX_TYPE_SEQUENCE
	if typ == dtype.Map {
		kind = C.ONNX_TYPE_MAP
	}
	var v Value
	err := l.check(C.ortshim_CreateValue(l.api, &items[0], C.size_t(len(items)), kind, &v))
	return v, err
}

// Count returns how many items a sequence has. A map has two.
func (l *Library) Count(v Value) (int, error) {
	var count C.size_t
	err := l.check(C.ortshim_GetValueCount(l.api, v, &count))
	return int(count), err
}

// Item returns an item of a sequence, or a map's keys (0) or values (1). It is
// a copy from an OrtAllocator, and outlives v.
func (l *Library) Item(v Value, i int, allocator unsafe.Pointer) (Value, error) {
	var item Value
	err := l.check(C.ortshim_GetValue(l.api, v, C.int(i), (*C.OrtAllocator)(allocator), &item))
	return item, err
}

// EmptySequence returns a sequence of no tensors. The C API cannot make one, so
// a model of one SequenceEmpty node does.
func (l *Library) EmptySequence(item dtype.Type) (Value, error) {
	options, err := l.NewOptions(nil)
	if err != nil {
		return nil, err
	}
	defer options.Release()
	if err := options.SetThreads(1); err != nil {
		return nil, err
	}
	return options.Evaluate(onnx.Graph{
		Name:    "empty",
		Nodes:   []onnx.Node{{Operator: "SequenceEmpty", Outputs: []string{"out"}, Attributes: map[string]any{"dtype": int(item)}}},
		Outputs: []onnx.Value{{Name: "out"}},
	})
}
