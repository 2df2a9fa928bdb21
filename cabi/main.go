//go:build linux

// Command cabi is libortshim.so, for Linux. Build it with build.sh.
//
// There are three ways in, all to the process's one [ortshim.Runtime]:
//
//	api.c      the functions of ortshim.h
//	plugin.c   ORT loads us, as a plugin or a library of operators
//	standin.c  a program takes us for ORT, and loads.c and runs.c guard its sessions
//
// C stands in front of every Go export, because Go can be entered only once it
// has been started (start.c), and never in a forked child (child.c).
//
// Invariant: no panic leaves an export, and no allocator or table that the program
// or ORT has been handed is ever freed.
package main

// #cgo CFLAGS: -I${SRCDIR}/../internal/ort/capi
// #cgo sanitize CFLAGS: -fsanitize=address,undefined
// #cgo sanitize LDFLAGS: -fsanitize=address,undefined
// #include "bridge.h"
import "C"

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/pool"
)

func main() {}

// ortshim_go_ready, like any export, returns only once the runtime is up.
//
//export ortshim_go_ready
func ortshim_go_ready() { capi.BeGuest() }

// A statusError says which status an error is.
type statusError struct {
	status C.ortshim_status
	error
}

func badArgument(err error) error { return statusError{C.ORTSHIM_ERROR_ARGUMENT, err} }

// export runs the body of an export, and makes its error or panic the thread's
// last error.
func export(body func() error) (status C.ortshim_status) {
	defer func() {
		if cause := recover(); cause != nil {
			status = fail(fmt.Errorf("panic: %v", cause))
		}
	}()
	if err := body(); err != nil {
		return fail(err)
	}
	return C.ORTSHIM_OK
}

func fail(err error) C.ortshim_status {
	known := statusError{status: C.ORTSHIM_ERROR_FAILED}
	switch {
	case errors.As(err, &known):
	case errors.Is(err, ortshim.ErrOutOfMemory):
		known.status = C.ORTSHIM_ERROR_OUT_OF_MEMORY
	case errors.Is(err, pool.ErrBadFree):
		known.status = C.ORTSHIM_ERROR_ARGUMENT
	}
	message := C.CString("ortshim: " + strings.TrimPrefix(err.Error(), "ortshim: "))
	defer C.free(unsafe.Pointer(message))
	return C.ortshim_fail(known.status, message)
}
