package pool

import (
	"unsafe"

	"github.com/ortshim/go-ortshim/pool/internal/heap"
)

// A CEntry lets C code use a pool, for the life of the process. Call points to
//
//	struct { uintptr_t value, status; }
//	call(void *Context, uintptr_t op, uintptr_t arg, uintptr_t meter)
//
// where op is one of the fields below, arg is the size or the address, meter is
// zero or a [Meter] of this pool, and value is the address of a new block.
// [Pool.CError] explains a status other than zero.
type CEntry struct {
	Call, Context              unsafe.Pointer
	Alloc, Reserve, Free, Trim uintptr
	// Forked is the status of a request to a pool that a forked child cannot use.
	Forked uintptr
}

// CEntry returns the pool's entry for C code.
func (p *Pool) CEntry() CEntry {
	call, context := p.gate.C()
	return CEntry{
		Call: call, Context: context,
		Alloc: uintptr(heap.OpAlloc), Reserve: uintptr(heap.OpReserve),
		Free: uintptr(heap.OpFree), Trim: uintptr(heap.OpTrim), Forked: uintptr(heap.Forked),
	}
}

// CError returns the error for the status that a [CEntry] call gave.
func (p *Pool) CError(status, arg uintptr, meter Meter) error {
	return p.explain(heap.Status(status), uint64(arg), meter.get())
}
