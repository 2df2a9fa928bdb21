// Package dtype names the element types of tensors, and converts between
// float32 and the 16-bit floats.
//
// Invariant: a Type that ONNX Runtime knows equals its
// ONNXTensorElementDataType, so it crosses the C API by plain conversion. The
// others are numbered from 128.
package dtype

import (
	"fmt"
	"strconv"
	"strings"
)

// A Type is an element type.
type Type uint8

// The types of ONNX. Those narrower than a byte are packed, with the first
// element in the lowest bits.
//
// The last three have other numbers in a model file's TensorProto.
const (
	Undefined Type = iota
	Float32
	Uint8
	Int8
	Uint16
	Int16
	Int32
	Int64
	String // has no fixed size
	Bool
	Float16
	Float64
	Uint32
	Uint64
	Complex64
	Complex128
	BFloat16
	Float8E4M3FN
	Float8E4M3FNUZ
	Float8E5M2
	Float8E5M2FNUZ
	Uint4
	Int4
	Float4E2M1
	Uint2
	Int2
	Float8E8M0
)

// The types that ONNX lacks.
const (
	Opaque   Type = 128 + iota // bytes in a layout that only their owner knows
	Float8E3                   // Neuron's 8-bit float with 3 exponent bits
	Float8E4                   // Neuron's, with 4
	Float8E5                   // Neuron's, with 5
	Float32R                   // Neuron's rounded float32
)

// The types of ONNX's values that hold other tensors. They have no fixed size.
const (
	Sequence Type = 192 + iota
	Map
)

var types = [256]struct {
	name string
	bits int
}{
	Undefined:      {"undefined", 0},
	Float32:        {"float32", 32},
	Uint8:          {"uint8", 8},
	Int8:           {"int8", 8},
	Uint16:         {"uint16", 16},
	Int16:          {"int16", 16},
	Int32:          {"int32", 32},
	Int64:          {"int64", 64},
	String:         {"string", 0},
	Bool:           {"bool", 8},
	Float16:        {"float16", 16},
	Float64:        {"float64", 64},
	Uint32:         {"uint32", 32},
	Uint64:         {"uint64", 64},
	Complex64:      {"complex64", 64},
	Complex128:     {"complex128", 128},
	BFloat16:       {"bfloat16", 16},
	Float8E4M3FN:   {"float8e4m3fn", 8},
	Float8E4M3FNUZ: {"float8e4m3fnuz", 8},
	Float8E5M2:     {"float8e5m2", 8},
	Float8E5M2FNUZ: {"float8e5m2fnuz", 8},
	Uint4:          {"uint4", 4},
	Int4:           {"int4", 4},
	Float4E2M1:     {"float4e2m1", 4},
	Uint2:          {"uint2", 2},
	Int2:           {"int2", 2},
	Float8E8M0:     {"float8e8m0", 8},
	Opaque:         {"opaque", 8},
	Float8E3:       {"float8e3", 8},
	Float8E4:       {"float8e4", 8},
	Float8E5:       {"float8e5", 8},
	Float32R:       {"float32r", 32},
	Sequence:       {"sequence", 0},
	Map:            {"map", 0},
}

// Types returns every type that has a fixed size.
func Types() []Type {
	var all []Type
	for t := range types {
		if types[t].bits > 0 {
			all = append(all, Type(t))
		}
	}
	return all
}

// Parse returns the type with the given name, in any case.
func Parse(name string) (Type, error) {
	for t := range types {
		if name != "" && strings.EqualFold(name, types[t].name) {
			return Type(t), nil
		}
	}
	return Undefined, fmt.Errorf("unknown element type %q; want one of %v", name, Types())
}

// Bits returns the size of one element, or 0 if it has no fixed size.
func (t Type) Bits() int { return types[t].bits }

// Bytes returns the size of n adjacent elements, rounded up to a whole byte.
func (t Type) Bytes(n int) int { return (n*t.Bits() + 7) >> 3 }

// Align returns the number that must divide an element's address.
func (t Type) Align() int {
	if t == Complex64 || t == Complex128 {
		return t.Bytes(1) / 2
	}
	return max(t.Bytes(1), 1)
}

// ONNX reports whether ONNX has the type.
func (t Type) ONNX() bool { return t > Undefined && t <= Float8E8M0 }

// String returns the name that [Parse] reads, such as "float32".
func (t Type) String() string {
	if types[t].name == "" {
		return "Type(" + strconv.Itoa(int(t)) + ")"
	}
	return types[t].name
}

// MarshalText writes the name that [Parse] reads.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText calls [Parse].
func (t *Type) UnmarshalText(text []byte) error {
	parsed, err := Parse(string(text))
	if err == nil {
		*t = parsed
	}
	return err
}
