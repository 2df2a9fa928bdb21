package capi

// #include "abi_session.h"
import "C"

import (
	"errors"
	"unsafe"

	"github.com/ortshim/go-ortshim/dtype"
)

// A Port is an input or output. The public Port documents its fields.
type Port struct {
	Name             string
	Type             dtype.Type
	Shape            []int
	Symbols          []string
	Optional         bool
	Item, Key, Value dtype.Type
}

// Metadata is what a model says of itself. The public Metadata documents it.
type Metadata struct {
	Producer, Graph, Domain, Description string
	Version                              int64
	Custom                               map[string]string
}

// A reader makes a series of queries, and stops at the first that fails.
type reader struct {
	*Library
	heap *C.OrtAllocator // for the strings that ORT returns
	err  error
}

func (l *Library) newReader() *reader {
	var heap *C.OrtAllocator
	err := l.check(C.ortshim_GetAllocatorWithDefaultOptions(l.api, &heap))
	return &reader{l, heap, err}
}

// ok records a query's status, and reports whether all have succeeded.
func (r *reader) ok(status *C.OrtStatus) bool {
	r.err = errors.Join(r.err, r.check(status))
	return r.err == nil
}

// take returns a string that a query allocated, and frees it.
func (r *reader) take(text **C.char, status *C.OrtStatus) string {
	if r.ok(status); status != nil {
		return ""
	}
	taken := C.GoString(*text)
	r.ok(C.ortshim_AllocatorFree(r.api, r.heap, unsafe.Pointer(*text)))
	return taken
}

func (s *Session) readPorts() error {
	var (
		r                         = s.lib.newReader()
		api, session              = r.api, s.session
		inputs, defaults, outputs C.size_t
		name                      *C.char
		info                      *C.OrtTypeInfo
	)
	r.ok(C.ortshim_SessionGetInputCount(api, session, &inputs))
	r.ok(C.ortshim_SessionGetOverridableInitializerCount(api, session, &defaults))
	r.ok(C.ortshim_SessionGetOutputCount(api, session, &outputs))
	port := func(named, typed *C.OrtStatus) Port {
		p := Port{Name: r.take(&name, named)}
		r.readType(&p, &info, typed)
		return p
	}
	for i := range inputs {
		s.Inputs = append(s.Inputs, port(
			C.ortshim_SessionGetInputName(api, session, i, r.heap, &name),
			C.ortshim_SessionGetInputTypeInfo(api, session, i, &info)))
	}
	for i := range defaults {
		s.Inputs = append(s.Inputs, port(
			C.ortshim_SessionGetOverridableInitializerName(api, session, i, r.heap, &name),
			C.ortshim_SessionGetOverridableInitializerTypeInfo(api, session, i, &info)))
	}
	for i := range outputs {
		s.Outputs = append(s.Outputs, port(
			C.ortshim_SessionGetOutputName(api, session, i, r.heap, &name),
			C.ortshim_SessionGetOutputTypeInfo(api, session, i, &info)))
	}
	s.Defaults, s.inputNames, s.outputNames = int(defaults), cNames(s.Inputs), cNames(s.Outputs)
	return r.err
}

func cNames(ports []Port) []*C.char {
	names := make([]*C.char, len(ports))
	for i, p := range ports {
		names[i] = C.CString(p.Name)
	}
	return names
}

// readType fills in p from a type that a query allocated, and releases that.
func (r *reader) readType(p *Port, got **C.OrtTypeInfo, status *C.OrtStatus) {
	if r.ok(status); status != nil {
		return
	}
	info := *got
	defer C.ortshim_ReleaseTypeInfo(r.api, info)
	var (
		kind  C.ONNXType
		inner *C.OrtTypeInfo
	)
	r.ok(C.ortshim_GetOnnxTypeFromTypeInfo(r.api, info, &kind))
	switch kind {
	case C.ONNX_TYPE_TENSOR:
		var t *C.OrtTensorTypeAndShapeInfo
		if r.ok(C.ortshim_CastTypeInfoToTensorInfo(r.api, info, &t)) {
			r.readTensorType(p, t)
		}
	case C.ONNX_TYPE_SEQUENCE:
		var sequence *C.OrtSequenceTypeInfo
		if r.ok(C.ortshim_CastTypeInfoToSequenceTypeInfo(r.api, info, &sequence)) {
			r.readType(p, &inner, C.ortshim_GetSequenceElementType(r.api, sequence, &inner))
			p.Type, p.Item = dtype.Sequence, p.Type
		}
	case C.ONNX_TYPE_MAP:
		var (
			m   *C.OrtMapTypeInfo
			key C.ONNXTensorElementDataType
		)
		if r.ok(C.ortshim_CastTypeInfoToMapTypeInfo(r.api, info, &m)) && r.ok(C.ortshim_GetMapKeyType(r.api, m, &key)) {
			r.readType(p, &inner, C.ortshim_GetMapValueType(r.api, m, &inner))
			p.Type, p.Key, p.Value = dtype.Map, dtype.Type(key), p.Type
		}
	case C.ONNX_TYPE_OPTIONAL:
		var optional *C.OrtOptionalTypeInfo
		if r.ok(C.ortshim_CastTypeInfoToOptionalTypeInfo(r.api, info, &optional)) {
			r.readType(p, &inner, C.ortshim_GetOptionalContainedTypeInfo(r.api, optional, &inner))
			p.Optional = true
		}
	}
}

func (r *reader) readTensorType(p *Port, info *C.OrtTensorTypeAndShapeInfo) {
	var (
		element C.ONNXTensorElementDataType
		rank    C.size_t
	)
	r.ok(C.ortshim_GetTensorElementType(r.api, info, &element))
	r.ok(C.ortshim_GetDimensionsCount(r.api, info, &rank))
	dims, symbols := make([]C.int64_t, rank+1), make([]*C.char, rank+1)
	r.ok(C.ortshim_GetDimensions(r.api, info, &dims[0], rank))
	r.ok(C.ortshim_GetSymbolicDimensions(r.api, info, &symbols[0], rank))
	p.Type = dtype.Type(element)
	for axis := range rank {
		p.Shape = append(p.Shape, max(int(dims[axis]), -1))
		p.Symbols = append(p.Symbols, C.GoString(symbols[axis]))
	}
}

func (s *Session) readMetadata() error {
	var (
		r              = s.lib.newReader()
		model          *C.OrtModelMetadata
		text           *C.char
		keys           **C.char
		version, count C.int64_t
	)
	if !r.ok(C.ortshim_SessionGetModelMetadata(r.api, s.session, &model)) {
		return r.err
	}
	defer C.ortshim_ReleaseModelMetadata(r.api, model)
	r.ok(C.ortshim_ModelMetadataGetVersion(r.api, model, &version))
	s.Metadata = Metadata{
		Producer:    r.take(&text, C.ortshim_ModelMetadataGetProducerName(r.api, model, r.heap, &text)),
		Graph:       r.take(&text, C.ortshim_ModelMetadataGetGraphName(r.api, model, r.heap, &text)),
		Domain:      r.take(&text, C.ortshim_ModelMetadataGetDomain(r.api, model, r.heap, &text)),
		Description: r.take(&text, C.ortshim_ModelMetadataGetDescription(r.api, model, r.heap, &text)),
		Version:     int64(version),
		Custom:      map[string]string{},
	}
	if r.ok(C.ortshim_ModelMetadataGetCustomMetadataMapKeys(r.api, model, r.heap, &keys, &count)) && keys != nil {
		for _, key := range unsafe.Slice(keys, count) {
			value := r.take(&text, C.ortshim_ModelMetadataLookupCustomMetadataMap(r.api, model, r.heap, key, &text))
			s.Metadata.Custom[r.take(&key, nil)] = value
		}
		r.ok(C.ortshim_AllocatorFree(r.api, r.heap, unsafe.Pointer(keys)))
	}
	return r.err
}
