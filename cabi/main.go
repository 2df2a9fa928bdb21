//go:build linux

// Command cabi is libortshim.so, for Linux. Build it with build.sh.
//
// Each of its ways in only translates to the engine:
//
//	api.go, memory.go      the functions of ortshim.h
//	plugin.go              ORT loads us, as a plugin or a library of operators
//	preload.c, preload.go  a program has us preloaded, or takes us for ORT
//	binding.*, python.go   the Python package takes its sessions through the engine
//
// Every call into Go passes through entry.c, which starts the runtime on first use
// and again in a forked child.
//
// Invariant: no panic leaves a function of ortshim.h, and no allocator or table that
// the program or ORT has been handed is ever freed.
package main

// #cgo CFLAGS: -I${SRCDIR}/../internal/ort/capi
// #cgo CFLAGS: -I${SRCDIR}/../internal/ort/hooks -I${SRCDIR}/../internal/ort/scope -I${SRCDIR}/../internal/sys/fork
// #cgo LDFLAGS: -ldl
// #cgo sanitize CFLAGS: -fsanitize=address,undefined
// #cgo sanitize LDFLAGS: -fsanitize=address,undefined
// #include "bridge.h"
import "C"

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ortshim/go-ortshim/internal/device"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
)

func main() {}

// ortshim_go_ready, like any export, returns only once the runtime is up.
//
//export ortshim_go_ready
func ortshim_go_ready() {}

// A statusError says which status an error is.
type statusError struct {
	status C.ortshim_status
	error
}

func badArgument(err error) error { return statusError{C.ORTSHIM_ERROR_ARGUMENT, err} }

// A need is an argument that must not be NULL.
type need struct {
	name  string
	given bool
}

// export runs the body of an export, and makes its error or panic the thread's
// last error.
func export(body func() error, needs ...need) (status C.ortshim_status) {
	defer func() {
		if cause := recover(); cause != nil {
			status = fail(fmt.Errorf("panic: %v", cause))
		}
	}()
	for _, n := range needs {
		if !n.given {
			return fail(badArgument(errors.New(n.name + " is NULL")))
		}
	}
	if err := body(); err != nil {
		return fail(err)
	}
	return C.ORTSHIM_OK
}

func fail(err error) C.ortshim_status {
	known := statusError{status: C.ORTSHIM_ERROR_FAILED}
	switch {
	case errors.As(err, &known):
	case errors.Is(err, provider.ErrOutOfMemory):
		known.status = C.ORTSHIM_ERROR_OUT_OF_MEMORY
	case errors.Is(err, pool.ErrBadFree):
		known.status = C.ORTSHIM_ERROR_ARGUMENT
	case errors.Is(err, device.ErrForked):
		known.status = C.ORTSHIM_ERROR_FORKED
	}
	C.ortshim_set_error(C.CString("ortshim: " + strings.TrimPrefix(err.Error(), "ortshim: ")))
	return known.status
}
