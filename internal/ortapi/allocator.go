package ortapi

// #cgo CFLAGS: -fexceptions
// #include "allocator.h"
import "C"

import (
	"fmt"
	"runtime"
	"runtime/cgo"

	"github.com/ortshim/go-ortshim/internal/vm"
	"github.com/ortshim/go-ortshim/pool"
)

// An allocator is the Go side of an OrtAllocator.
type allocator struct {
	lib  *Library
	pool *pool.Pool
}

// Share makes p the allocator of its kind of memory for every later session
// that uses the environment's allocators. It displaces any other, and does
// nothing if p is in place already. A Library serves each kind from one pool.
func (l *Library) Share(p *pool.Pool) error {
	kind := p.Provider().Info()
	info, err := l.MemoryInfo(kind)
	if err != nil {
		return err
	}
	if l.throw == 0 {
		return fmt.Errorf("%q hides its C++ runtime, so a failed allocation would crash it; use a standard build", l.Path)
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	ours := l.allocators[kind]
	if ours == nil {
		ours = l.newAllocator(p, info)
		l.allocators[kind] = ours
	}
	// Registering again would disturb sessions that are being created.
	var current *C.OrtAllocator
	if err = l.check(C.ortshim_GetSharedAllocator(l.api, l.env, info, &current)); err == nil && current != ours {
		err = l.check(C.ortshim_RegisterAllocator(l.api, l.env, ours))
	}
	if err != nil {
		return fmt.Errorf("register the %s allocator with %q: %w", kind, l.Path, err)
	}
	return nil
}

func (l *Library) newAllocator(p *pool.Pool, info MemoryInfo) *C.OrtAllocator {
	entry := p.CEntry()
	a := (*C.ortshim_allocator)(C.calloc(1, C.sizeof_ortshim_allocator))
	*a = C.ortshim_allocator{
		vtable:      C.ortshim_allocator_vtable,
		call:        (*[0]byte)(entry.Call),
		context:     entry.Context,
		alloc:       C.uintptr_t(entry.Alloc),
		reserve:     C.uintptr_t(entry.Reserve),
		free:        C.uintptr_t(entry.Free),
		trim:        C.uintptr_t(entry.Trim),
		info:        info,
		throw_error: (*[0]byte)(vm.Pointer(l.throw)),
		handle:      C.uintptr_t(cgo.NewHandle(&allocator{l, p})),
	}
	return &a.vtable
}

// thrower names the C++ runtime's function that throws a std::runtime_error.
// ORT turns that into a status as it does its own arena's exception, and unlike
// std::bad_alloc it carries the cause.
func thrower() string {
	switch runtime.GOOS {
	case "darwin":
		return "_ZNSt3__121__throw_runtime_errorEPKc"
	case "windows":
		return "?_Xruntime_error@std@@YAXPEBD@Z"
	default:
		return "_ZSt21__throw_runtime_errorPKc"
	}
}
