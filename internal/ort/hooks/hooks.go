// Package hooks hears of every load and run that goes through ORT's C API.
//
// Every binding, whichever version it asks for, calls through the same table of
// functions. Replacing a few slots in place therefore reaches them all, even those
// that hold the table already. A replaced slot holds a thunk, which asks Go before
// and after each call of the original what to do next.
//
// Invariant: ORT is never called from below one of this package's Go frames. Its
// threads, signal masks and stack are those that it would have without us.
package hooks

// #cgo CFLAGS: -I${SRCDIR}/../capi
// #cgo linux LDFLAGS: -Wl,--wrap=dlsym
// #include "abi_hooks.h"
// #include "thunks.h"
import "C"

import (
	"errors"
	"runtime/cgo"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/span"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
)

// A Handler decides what happens. Its methods are called on the program's thread,
// and know a session by its address.
type Handler interface {
	// Found is told of an ORT that the program has just opened, after [Watch].
	Found(capi.Base)
	// BeginLoad returns the OrtSessionOptions to load with.
	BeginLoad(Load) (unsafe.Pointer, EndLoad, error)
	// BeginRun is told the size of the inputs, and EndRun how each attempt ended. That
	// returns the error which the program should see.
	BeginRun(session uintptr, options RunOptions, size int64, bound bool) error
	EndRun(session uintptr, options RunOptions, err error, touches Footprint) (again bool, _ error)
	// BeginShrink is told the arenas that a run's options ask to shrink, and returns
	// those that ORT should see.
	BeginShrink(session, options uintptr, list string) (rest string, end EndShrink)
	// Release comes before ORT releases a session, and its result afterwards.
	Release(session uintptr) (released func())
}

// A Footprint says which of the program's memory a call reads and writes.
type Footprint = func() (read, written []span.Span)

// An EndShrink is told how the run ended.
type EndShrink func(error) (again bool)

var handler Handler

// Handle sets the handler, once, before any other call.
func Handle(h Handler) { handler = h }

// Watch tells the handler of each ORT that Go code opens from now on. It needs Linux.
func Watch() { C.ortshim_watching = true }

// SkipRuns says whether the handler can do without hearing of runs that have no options.
func SkipRuns(skip bool) { C.ortshim_skip_runs = C.bool(skip) }

//export ortshim_hooks_found
func ortshim_hooks_found(entry C.uintptr_t) {
	if base, err := capi.BaseAt(uintptr(entry)); err == nil {
		handler.Found(base)
	}
}

// A call is one call of a hooked slot.
type call struct {
	frame *C.ortshim_hooked_call
	lib   *capi.Library
}

// A hook is called before the original, and again after each call of it. It
// reports whether to call the original now.
type hook func(call) bool

//export ortshim_hooks_step
func ortshim_hooks_step(c *C.ortshim_hooked_call) (callOriginal C.bool) {
	t := thunks[c.thunk].Load()
	c.original = C.uintptr_t(t.original)
	return C.bool(t.hook(call{c, t.lib}))
}

func (c call) first() bool                  { return c.frame.attempts == 0 }
func (c call) word(n int) uintptr           { return uintptr(c.frame.arguments[n]) }
func (c call) pointer(n int) unsafe.Pointer { return vm.Pointer(c.word(n)) }
func (c call) api() *C.OrtApi               { return (*C.OrtApi)(vm.Pointer(c.lib.API)) }
func (c call) status() *C.OrtStatus         { return (*C.OrtStatus)(vm.Pointer(uintptr(c.frame.result))) }

// err returns the error in the original's status, which stays the program's.
func (c call) err() error {
	if c.frame.result == 0 {
		return nil
	}
	return errors.New(C.GoString(C.ortshim_GetErrorMessage(c.api(), c.status())))
}

// remember keeps a value until a later step recalls it, once.
func (c call) remember(value any) { c.frame.memo = C.uintptr_t(cgo.NewHandle(value)) }

func recall[T any](memo *C.uintptr_t) T {
	handle := cgo.Handle(*memo)
	defer handle.Delete()
	*memo = 0
	return handle.Value().(T)
}

// retry drops the original's status if it is to be called again.
func (c call) retry(again bool) bool {
	if again {
		C.ortshim_ReleaseStatus(c.api(), c.status())
	}
	return again
}

// replace gives the program a fuller error in place of the original's, if there is one.
func (c call) replace(original, fuller error) {
	if original != nil && fuller.Error() != original.Error() {
		code := int(C.ortshim_GetErrorCode(c.api(), c.status()))
		C.ortshim_ReleaseStatus(c.api(), c.status())
		c.frame.result = C.uintptr_t(uintptr(capi.NewStatus(c.lib.API, code, fuller.Error())))
	}
}

// proceed goes on to the original, or else returns an error to the program.
func (c call) proceed(err error) bool {
	if err != nil {
		c.frame.result = C.uintptr_t(uintptr(capi.NewStatus(c.lib.API, capi.CodeFail, "ortshim: "+err.Error())))
	}
	return err == nil
}
