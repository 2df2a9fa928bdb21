package capi

// #cgo CFLAGS: -fexceptions
// #include "allocator.h"
import "C"

import (
	"fmt"
	"runtime"
	"runtime/cgo"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/pool"
)

func init() { C.ortshim_note_runtime() }

// An allocator is the Go side of an OrtAllocator.
type allocator struct {
	lib  *Library
	pool *pool.Pool
}

// Allocator returns the OrtAllocator over p.
func (l *Library) Allocator(p *pool.Pool) (*C.OrtAllocator, error) {
	info, err := l.MemoryInfo(p.Provider().Info())
	if err != nil {
		return nil, err
	}
	index, err := scopeIndex(p)
	if err != nil {
		return nil, err
	}
	if l.throw == 0 {
		return nil, fmt.Errorf("%q hides its C++ runtime, so a failed allocation would crash it; use a standard build", l.Path)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.allocators[p] == nil {
		l.allocators[p] = l.newAllocator(p, info, index)
	}
	return l.allocators[p], nil
}

// Share makes p the allocator of its kind of memory for every later session
// that uses the environment's allocators. It displaces any other, and does
// nothing if p is in place already.
func (l *Library) Share(p *pool.Pool) error {
	ours, err := l.Allocator(p)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// Registering again would disturb sessions that are being created.
	kind := p.Provider().Info()
	var current *C.OrtAllocator
	if err = l.check(C.ortshim_GetSharedAllocator(l.api, l.env, l.infos[kind], &current)); err == nil && current != ours {
		err = l.check(C.ortshim_RegisterAllocator(l.api, l.env, ours))
	}
	if err != nil {
		return fmt.Errorf("register the %s allocator with %q: %w", kind, l.Path, err)
	}
	return nil
}

func (l *Library) newAllocator(p *pool.Pool, info MemoryInfo, index int) *C.OrtAllocator {
	entry := p.CEntry()
	a := &zeroed[C.ortshim_allocator](1)[0]
	*a = C.ortshim_allocator{
		vtable:      C.ortshim_allocator_vtable,
		call:        (*[0]byte)(entry.Call),
		context:     entry.Context,
		alloc:       C.uintptr_t(entry.Alloc),
		reserve:     C.uintptr_t(entry.Reserve),
		insist:      C.uintptr_t(entry.Insist),
		index:       C.uintptr_t(index),
		loop:        l.loop,
		free:        C.uintptr_t(entry.Free),
		trim:        C.uintptr_t(entry.Trim),
		forked:      C.uintptr_t(entry.Forked),
		api:         l.api,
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
