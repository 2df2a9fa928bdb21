// Package cmem allocates in the C heap, for what C code keeps a pointer to and
// for what must outlast the Go runtime.
package cmem

// #include <stdlib.h>
import "C"

import "unsafe"

// Slice returns n zero elements. Go must not store a pointer over garbage, which
// its write barrier would take for a pointer too.
func Slice[T any](n int) []T {
	var element T
	size := n * int(unsafe.Sizeof(element))
	memory := C.malloc(C.size_t(size))
	clear(unsafe.Slice((*byte)(memory), size))
	return unsafe.Slice((*T)(memory), n)
}

// New returns one zero element.
func New[T any]() *T { return &Slice[T](1)[0] }

// Free frees what New, Slice or malloc gave.
func Free[T any](p *T) { C.free(unsafe.Pointer(p)) }
