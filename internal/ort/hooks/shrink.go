package hooks

// #include "abi_hooks.h"
import "C"

import (
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/cmem"
)

// Which arenas ORT may be asked to shrink depends on the session, which is not known
// when the program fills in its run options. So the program's list is held under a
// key of ours, and a run writes what ORT should see under the real one.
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

// shrinking hooks any run that takes a session and then its options.
func shrinking(c call) bool {
	options := (*C.OrtRunOptions)(c.pointer(1))
	if options == nil {
		return c.first()
	}
	get := func(key *C.char) string { return C.GoString(C.ortshim_GetRunConfigEntry(c.api(), options, key)) }
	set := func(key *C.char, value string) {
		text := C.CString(value)
		defer cmem.Free(text)
		C.ortshim_ReleaseStatus(c.api(), C.ortshim_AddRunConfigEntry(c.api(), options, key, text)) // ORT has taken the list before
	}

	writing.Lock()
	held, seen := get(heldKey), get(shrinkKey)
	if held == "" && seen != "" { // the options are older than the hooks
		held = seen
		set(heldKey, held)
	}
	if held == "" {
		writing.Unlock()
		return c.first()
	}
	rest, pools := handler.Arenas(c.word(0), held)
	if c.first() && rest != seen {
		set(shrinkKey, rest)
	}
	writing.Unlock()

	if !c.first() {
		for _, p := range pools {
			p.Shrink()
		}
	}
	return c.first()
}
