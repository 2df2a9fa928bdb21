package hooks

// #include "abi_hooks.h"
// #include "thunks.h"
import "C"

import (
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/sys/cmem"
)

// The program's list of arenas is held under a key of ours, and a run writes what ORT
// should see under the real one.
var (
	shrinkKey = C.CString("memory.enable_memory_arena_shrinkage")
	heldKey   = C.CString("ortshim.enable_memory_arena_shrinkage")
)

func holdsBack(c call) bool {
	return c.word(1) != 0 && C.GoString((*C.char)(c.pointer(1))) == C.GoString(shrinkKey)
}

// addRunEntry hooks AddRunConfigEntry(options, key, value).
func addRunEntry(c call) bool {
	if c.first() && holdsBack(c) {
		c.frame.arguments[1] = C.uintptr_t(uintptr(unsafe.Pointer(heldKey)))
	}
	return c.first()
}

// getRunEntry hooks GetRunConfigEntry(options, key).
func getRunEntry(c call) bool {
	if c.first() && holdsBack(c) && C.ortshim_GetRunConfigEntry(c.api(), (*C.OrtRunOptions)(c.pointer(0)), heldKey) != nil {
		return addRunEntry(c)
	}
	return c.first()
}

// writing keeps apart the first runs of options that several threads share.
var writing sync.Mutex

// beginShrink is for any run that takes a session and then its options. It returns
// nil if they have no list.
func (c call) beginShrink() EndShrink {
	options := (*C.OrtRunOptions)(c.pointer(1))
	if options == nil {
		return nil
	}
	get := func(key *C.char) *C.char { return C.ortshim_GetRunConfigEntry(c.api(), options, key) }
	set := func(key, value *C.char) { // ORT has taken the whole list before
		C.ortshim_ReleaseStatus(c.api(), C.ortshim_AddRunConfigEntry(c.api(), options, key, value))
	}
	writing.Lock()
	held := get(heldKey)
	if held == nil {
		if held = get(shrinkKey); held != nil { // the options are older than the hooks
			set(heldKey, held)
		}
	}
	list := C.GoString(held)
	writing.Unlock()
	if held == nil {
		return nil
	}

	rest, end := handler.BeginShrink(c.word(0), c.word(1), list)
	writing.Lock()
	defer writing.Unlock()
	if C.GoString(get(shrinkKey)) != rest {
		text := C.CString(rest)
		defer cmem.Free(text)
		set(shrinkKey, text)
	}
	return end
}

// A later is what follows a run that RunAsync has started.
type later struct {
	lib                *capi.Library
	end                EndShrink
	callback, argument C.uintptr_t
}

// runAsync hooks RunAsync, whose last arguments are a callback and its own first.
func runAsync(c call) bool {
	arguments := c.frame.arguments[8:]
	if !c.first() {
		if c.frame.memo != 0 && c.frame.result != 0 { // there will be no callback
			recall[later](&c.frame.memo).end(nil)
		}
		return false
	}
	if end := c.beginShrink(); end != nil {
		c.remember(later{c.lib, end, arguments[0], arguments[1]})
		arguments[0], arguments[1] = C.ortshim_async_callback(), c.frame.memo
	}
	return true
}

// ortshim_hooks_finished returns the program's own callback, and gives its argument.
//
//export ortshim_hooks_finished
func ortshim_hooks_finished(argument *C.uintptr_t, status C.uintptr_t) (callback C.uintptr_t) {
	l := recall[later](argument)
	l.end(call{&C.ortshim_hooked_call{result: status}, l.lib}.err())
	*argument = l.argument
	return l.callback
}
