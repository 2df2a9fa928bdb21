package capi

// #include "abi_core.h"
import "C"

import (
	"os"
	"unsafe"

	"github.com/ortshim/go-ortshim/memoryinfo"
)

// ORT has one OrtEnv at a time, and counts the references to it. The first to ask
// for it sets its logger and thread pools, and a program may end it and make
// another. So ortshim holds a reference only while it has a use for one.

func (l *Library) borrowEnv() (env *C.OrtEnv, err error) {
	id := C.CString("ortshim")
	defer C.free(unsafe.Pointer(id))
	err = l.check(C.ortshim_CreateEnv(l.api, C.ORT_LOGGING_LEVEL_ERROR, id, &env))
	return env, err
}

// KeepEnv returns the OrtEnv, which then lasts as long as the process.
func (l *Library) KeepEnv() (unsafe.Pointer, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var err error
	if l.env == nil {
		if l.env, err = l.borrowEnv(); err == nil && os.Getenv(telemetrySwitch) == "1" { // Windows builds ignore the switch
			err = l.check(C.ortshim_DisableTelemetryEvents(l.api, l.env))
		}
	}
	return unsafe.Pointer(l.env), err
}

// EnvAllocator returns the OrtAllocator that was last registered for some memory.
// With none, or with one of ORT's arenas, it is ORT's plain allocator for the host
// and nil for a device.
func (l *Library) EnvAllocator(memory memoryinfo.Info) (unsafe.Pointer, error) {
	env, err := l.borrowEnv()
	if err != nil {
		return nil, err
	}
	defer C.ortshim_ReleaseEnv(l.api, env)
	info, err := l.MemoryInfo(memory)
	if err != nil {
		return nil, err
	}
	var current *C.OrtAllocator
	err = l.check(C.ortshim_GetSharedAllocator(l.api, env, info, &current))
	return unsafe.Pointer(current), err
}

// RegisterAllocator puts an OrtAllocator on the environment, in place of any other
// for its memory.
func (l *Library) RegisterAllocator(allocator unsafe.Pointer) error {
	env, err := l.borrowEnv()
	if err != nil {
		return err
	}
	defer C.ortshim_ReleaseEnv(l.api, env)
	return l.check(C.ortshim_RegisterAllocator(l.api, env, (*C.OrtAllocator)(allocator)))
}
