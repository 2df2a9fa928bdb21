//go:build linux

package main

// #include "bridge.h"
import "C"

import (
	"errors"
	"math/rand/v2"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/engine"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/sys/fork"
)

var (
	// A handle is a random number and not an address, so a closed one stays an error.
	handles    = fork.NewMap[uintptr, capi.Base]("handles")
	registered = fork.NewMap[capi.Base, bool]("registered")
)

// newHandle sets a bit that no address has, lest Go's collector take it for one.
func newHandle() uintptr { return uintptr(rand.Uint64() | 1<<63) }

// withHandle is export for a function that takes a handle.
func withHandle(shim *C.ortshim, body func(*capi.Library) error, needs ...need) C.ortshim_status {
	return export(func() error {
		base, open := handles.Load(uintptr(unsafe.Pointer(shim)))
		if !open {
			return statusError{C.ORTSHIM_ERROR_STATE, errors.New("the handle is closed")}
		}
		lib, _ := capi.At(base) // opening did
		return body(lib)
	}, append([]need{{"shim", shim != nil}}, needs...)...)
}

func baseOf(ort *C.const_OrtApiBase) capi.Base { return capi.Base(unsafe.Pointer(ort)) }

// serve is what every way of introducing an ORT does first.
func serve(base capi.Base, options string) (*capi.Library, error) {
	capi.DefaultTelemetryOff()
	if base == baseOf(C.ortshim_no_ort()) {
		return nil, statusError{C.ORTSHIM_ERROR_VERSION, errors.New("found no ONNX Runtime to use; set ORTSHIM_LIBRARY")}
	}
	if _, err := capi.At(base); err != nil {
		return nil, statusError{C.ORTSHIM_ERROR_VERSION, err}
	}
	if options != "" {
		if err := engine.Configure(func(config *engine.Config) error { return setOptions(config, options) }); err != nil {
			return nil, err
		}
	}
	return engine.Serve(base)
}

//export ortshim_open
func ortshim_open(ort *C.const_OrtApiBase, options *C.const_char, out **C.ortshim) C.ortshim_status {
	return export(func() error {
		lib, err := serve(baseOf(ort), C.GoString(options))
		if err != nil {
			return err
		}
		engine.ServeAll()
		handle := newHandle()
		handles.Store(handle, lib.Base)
		give(out, handle)
		return nil
	}, need{"ort", ort != nil}, need{"out", out != nil})
}

//export ortshim_close
func ortshim_close(shim *C.ortshim) { handles.Delete(uintptr(unsafe.Pointer(shim))) }

//export ortshim_register
func ortshim_register(shim *C.ortshim, env *C.const_OrtEnv) C.ortshim_status {
	return withHandle(shim, func(lib *capi.Library) error {
		own, err := lib.KeepEnv()
		if err != nil {
			return err
		}
		if own != unsafe.Pointer(env) {
			return badArgument(errors.New("env is not from the ONNX Runtime that ortshim_open was given"))
		}
		registered.Store(lib.Base, true)
		return engine.Register(lib)
	}, need{"env", env != nil})
}

//export ortshim_apply
func ortshim_apply(shim *C.ortshim, options *C.OrtSessionOptions) C.ortshim_status {
	return withHandle(shim, func(lib *capi.Library) error {
		// Until then the program may have no environment, and must be the one to make it.
		if _, ok := registered.Load(lib.Base); !ok {
			return statusError{C.ORTSHIM_ERROR_STATE, errors.New("call ortshim_register before ortshim_apply")}
		}
		return engine.Apply(capi.Options{Library: lib, Pointer: unsafe.Pointer(options)})
	}, need{"options", options != nil})
}
