package neuron

import (
	"slices"

	"github.com/ortshim/go-ortshim/dtype"
)

// types is indexed by nrt_dtype_t. Before 2.30, the codes were different.
var types = [...]dtype.Type{
	0:  dtype.Undefined,
	1:  dtype.Uint64,
	2:  dtype.Int8,
	3:  dtype.Uint8,
	4:  dtype.Int16,
	5:  dtype.Uint16,
	6:  dtype.BFloat16,
	7:  dtype.Float16,
	8:  dtype.Int32,
	9:  dtype.Uint32,
	10: dtype.Float32,
	11: dtype.Float32R,
	12: dtype.Int64,
	13: dtype.Float8E3,
	14: dtype.Float8E4,
	15: dtype.Float8E5,
}

// Types returns Neuron's element types. [dtype.Type.Bytes] gives their sizes.
func Types() []dtype.Type { return slices.Clone(types[1:]) }

// TypeOf returns the type that has libnrt's code, if one does.
func TypeOf(code int) (dtype.Type, bool) {
	if code <= 0 || code >= len(types) {
		return dtype.Undefined, false
	}
	return types[code], true
}

// CodeOf returns libnrt's code for a type, if Neuron has it.
func CodeOf(typ dtype.Type) (int, bool) {
	code := max(slices.Index(types[:], typ), 0)
	return code, code > 0
}
