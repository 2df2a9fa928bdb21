package capi

// #include "abi_core.h"
import "C"

import (
	"os"
	"unsafe"

	"github.com/ortshim/go-ortshim/memoryinfo"
)

// Env returns ORT's one OrtEnv, which then lasts as long as the process. The first
// to ask for it sets its logger and thread pools for good. So in a program that
// drives ORT itself, ask only once that program has.
func (l *Library) Env() (unsafe.Pointer, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.env != nil {
		return unsafe.Pointer(l.env), nil
	}
	id := C.CString("ortshim")
	defer C.free(unsafe.Pointer(id))
	var env *C.OrtEnv
	err := l.check(C.ortshim_CreateEnv(l.api, C.ORT_LOGGING_LEVEL_ERROR, id, &env))
	if l.env = env; err == nil && os.Getenv(telemetrySwitch) == "1" { // Windows builds ignore the switch
		err = l.check(C.ortshim_DisableTelemetryEvents(l.api, env))
	}
	return unsafe.Pointer(env), err
}

// EnvAllocator returns the OrtAllocator that was last registered for some memory.
// With none, or with one of ORT's arenas, it is ORT's plain allocator for the host
// and nil for a device.
func (l *Library) EnvAllocator(memory memoryinfo.Info) (unsafe.Pointer, error) {
	env, err := l.Env()
	if err != nil {
		return nil, err
	}
	info, err := l.MemoryInfo(memory)
	if err != nil {
		return nil, err
	}
	var current *C.OrtAllocator
	err = l.check(C.ortshim_GetSharedAllocator(l.api, (*C.OrtEnv)(env), info, &current))
	return unsafe.Pointer(current), err
}

// RegisterAllocator puts an OrtAllocator on the environment, in place of any other
// for its memory.
func (l *Library) RegisterAllocator(allocator unsafe.Pointer) error {
	env, err := l.Env()
	if err != nil {
		return err
	}
	return l.check(C.ortshim_RegisterAllocator(l.api, (*C.OrtEnv)(env), (*C.OrtAllocator)(allocator)))
}
