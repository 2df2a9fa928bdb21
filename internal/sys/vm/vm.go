// Package vm fences off the operating system's virtual memory calls.
//
// On Linux the calls are raw, because the allocator's core makes them on
// threads that the Go runtime does not know. For the same reason a failure is
// a bare errno, and zero is success.
package vm

import "unsafe"

// Pointer converts an address that is outside the Go heap, or that a cgo call in
// progress has pinned. It does no arithmetic, whose result the compiler would take
// never to be nil.
//
//go:nocheckptr
func Pointer(addr uintptr) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&addr)) }

// Bytes views size bytes of host memory outside the Go heap.
func Bytes(addr uintptr, size uint64) []byte {
	return unsafe.Slice((*byte)(Pointer(addr)), size)
}

// Limits are the system's rules for this process's mappings.
type Limits struct {
	// Addresses is the most address space that may be mapped (ulimit -v).
	Addresses uint64
	// MovablePages is how many pages [Move] may split into mappings of their
	// own. It is zero where Move is missing or unsafe.
	MovablePages uint64
}
