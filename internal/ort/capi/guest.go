package capi

// #include "abi_core.h"
import "C"

import (
	"fmt"
	"sync/atomic"
	"unsafe"
)

// In libortshim.so we are a guest in a program that drives ORT itself.

var (
	guest   atomic.Bool
	adopted atomic.Pointer[Library]
)

// BeGuest leaves every later Library without an environment until
// [Library.Join]. The first to ask for ORT's environment sets its logger and
// thread pools for good, and that must be the program.
func BeGuest() { guest.Store(true) }

// Adopt returns the ORT that has an OrtApiBase, and makes it the only one that
// [Loaded] knows. It need not be a library: Python's is part of a module.
func Adopt(base unsafe.Pointer) (*Library, error) {
	if l := adopted.Load(); l != nil && l.Base() == base {
		return l, nil
	}
	l, err := hosting((*C.OrtApiBase)(base))
	if err != nil {
		return nil, fmt.Errorf("use the program's ONNX Runtime: %w", err)
	}
	if adopted.CompareAndSwap(nil, l); adopted.Load() != l {
		return nil, fmt.Errorf("use ONNX Runtime %s: ortshim already serves another copy, %s", l.Version, adopted.Load().Version)
	}
	return l, nil
}

// AnyBase returns the OrtApiBase of a loaded ORT of whatever version, or nil.
func AnyBase() unsafe.Pointer {
	for image := range exporting() { // the reference is kept
		return unsafe.Pointer(C.ortshim_GetApiBase(C.uintptr_t(image.Symbol(entryPoint))))
	}
	return nil
}

// Base returns the OrtApiBase.
func (l *Library) Base() unsafe.Pointer { return unsafe.Pointer(l.base) }

// API returns the OrtApi.
func (l *Library) API() unsafe.Pointer { return unsafe.Pointer(l.api) }

// Env returns the OrtEnv, or nil before [Library.Join].
func (l *Library) Env() unsafe.Pointer { return unsafe.Pointer(l.env) }
