// Package door lets any thread into a heap, one at a time.
//
// There are two doors into the one function [heap.Enter]. The ordinary door is
// a cgo export: each call must win a slot from the Go scheduler, which is slow
// beside busy goroutines. The direct door is a
// trampoline that runs the same code on the caller's own stack. What the direct
// door defers goes on through the ordinary one.
//
// Go callers go through C as well. A goroutine that waits for the lock is then
// off the scheduler, and one that holds it is never preempted behind the
// direct door.
package door

// #cgo CFLAGS: -I${SRCDIR}/../../../internal/sys/fork -I${SRCDIR}/../../../internal/sys/foreign
// #cgo windows LDFLAGS: -lpthread
// #include "gate.h"
import "C"

import (
	"fmt"
	"sync"
	"unsafe"

	_ "github.com/ortshim/go-ortshim/internal/sys/foreign" // for gate.c
	_ "github.com/ortshim/go-ortshim/internal/sys/fork"    // likewise
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/pool/internal/heap"
	"github.com/ortshim/go-ortshim/provider"
)

// An index other than zero fails to compile.
var _ = [1]struct{}{}[(C.ORTSHIM_OP_TICK^uintptr(heap.OpTick))|
	(C.ORTSHIM_OP_CREDIT^uintptr(heap.OpCredit))|
	(C.ORTSHIM_OP_FORKED^uintptr(heap.OpForked))|
	(C.ORTSHIM_OP_UNBACKED^uintptr(heap.OpUnbacked))|
	(C.ORTSHIM_DENIED^uintptr(heap.Denied))|
	(C.ORTSHIM_DEFERRED^uintptr(heap.Deferred))|
	(C.ORTSHIM_SHORT^uintptr(heap.Short))|
	(C.ORTSHIM_FORKED^uintptr(heap.Forked))|
	(C.ORTSHIM_OUTCOME^uintptr(heap.Outcome))|
	(C.ORTSHIM_START_TICKS^uintptr(heap.StartTicks))|
	(C.ORTSHIM_TRIM_MALLOC^uintptr(heap.TrimMalloc))]

// A Gate is the way into one heap. It is safe for concurrent use, and valid for the
// life of the process.
type Gate struct {
	c    *C.ortshim_gate
	heap *heap.Heap
}

// New returns a gate that enters h through the trampoline at the given
// address, or through the ordinary door if that is zero. Deferring is
// h's Config.Deferring.
func New(h *heap.Heap, trampoline uintptr, deferring bool, ask Ask) (Gate, error) {
	c := C.ortshim_gate_new(C.uintptr_t(uintptr(unsafe.Pointer(h))), C.uintptr_t(trampoline), C.bool(deferring))
	if c == nil {
		return Gate{}, fmt.Errorf("allocate the pool's lock: %w", provider.ErrOutOfMemory)
	}
	return Inherit(Place{uintptr(unsafe.Pointer(c)), uintptr(unsafe.Pointer(h))}, ask), nil
}

// An Ask is called, without the lock, when a request is [heap.Short] of credit. It
// reports whether it has added that much.
type Ask func(short uint64) bool

// asks has the Ask of each gate that this Go runtime knows, by address.
var asks sync.Map

// A Place says where a gate and its heap are, for a forked child to find them.
type Place struct{ Gate, Heap uintptr }

// Place returns the gate's place.
func (g Gate) Place() Place {
	return Place{uintptr(unsafe.Pointer(g.c)), uintptr(unsafe.Pointer(g.heap))}
}

// Inherit returns a gate that the parent made. Requests from C to any other gate
// of the parent's end as [heap.Forked].
func Inherit(at Place, ask Ask) Gate {
	asks.Store(at.Gate, ask)
	return Gate{(*C.ortshim_gate)(vm.Pointer(at.Gate)), (*heap.Heap)(vm.Pointer(at.Heap))}
}

// Thread returns the calling thread, as [heap.OpForked] knows it.
func Thread() uintptr { return uintptr(C.ortshim_thread()) }

// TrimMalloc returns the C heap's free memory to the system.
func TrimMalloc() { C.ortshim_trim_malloc() }

// Call sends a request whose argument is a number.
func (g Gate) Call(op heap.Op, arg uintptr) (uintptr, heap.Status) { return g.CallFor(nil, op, arg) }

// CallFor is Call on behalf of a meter in C memory.
func (g Gate) CallFor(meter *heap.Meter, op heap.Op, arg uintptr) (uintptr, heap.Status) {
	reply := C.ortshim_gate_call(g.c, C.uintptr_t(op), C.uintptr_t(arg), C.uintptr_t(uintptr(unsafe.Pointer(meter))))
	return uintptr(reply.value), heap.Status(reply.status)
}

// Stats returns a consistent snapshot.
func (g Gate) Stats() (stats heap.Stats) {
	C.ortshim_gate_exchange(g.c, C.uintptr_t(heap.OpStats), unsafe.Pointer(&stats))
	return stats
}

// Level returns a consistent snapshot.
func (g Gate) Level() (level heap.Level) {
	C.ortshim_gate_exchange(g.c, C.uintptr_t(heap.OpLevel), unsafe.Pointer(&level))
	return level
}

// Account returns a consistent snapshot of an account.
func (g Gate) Account(ref heap.AccountRef) heap.Account {
	query := heap.AccountQuery{Of: ref}
	C.ortshim_gate_exchange(g.c, C.uintptr_t(heap.OpAccount), unsafe.Pointer(&query))
	return query.Copy
}

// Configure replaces the heap's settings.
func (g Gate) Configure(settings heap.Settings) {
	C.ortshim_gate_exchange(g.c, C.uintptr_t(heap.OpConfigure), unsafe.Pointer(&settings))
}

// Locked calls f with the heap to itself.
func (g Gate) Locked(f func(*heap.Heap)) {
	C.ortshim_gate_lock(g.c)
	defer C.ortshim_gate_unlock(g.c)
	f(g.heap)
}

// C returns the C function behind [Gate.Call], and its first argument.
func (g Gate) C() (call, gate unsafe.Pointer) { return C.ortshim_gate_call_from_c, unsafe.Pointer(g.c) }

//export ortshim_door_ask
func ortshim_door_ask(gate *C.ortshim_gate, bytes C.uintptr_t) bool {
	ask, _ := asks.Load(uintptr(unsafe.Pointer(gate)))
	return ask.(Ask)(uint64(bytes))
}

// ortshim_door_knock, like any export, returns only once Go is up.
//
//export ortshim_door_knock
func ortshim_door_knock(gate *C.ortshim_gate) (known bool) {
	_, known = asks.Load(uintptr(unsafe.Pointer(gate)))
	return known
}

//export ortshim_door_enter
func ortshim_door_enter(h, op, arg, meter C.uintptr_t) (C.uintptr_t, C.uintptr_t) {
	value, status := heap.EnterWithRuntime((*heap.Heap)(vm.Pointer(uintptr(h))), heap.Op(op), uintptr(arg),
		(*heap.Meter)(vm.Pointer(uintptr(meter))))
	return C.uintptr_t(value), C.uintptr_t(status)
}
