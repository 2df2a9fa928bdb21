//go:build linux

package main

// #include "bridge.h"
import "C"

import (
	"errors"
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/engine"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/sys/dl"
)

// baseByCaller has the capi.Base that each call of our OrtGetApiBase has been given.
var baseByCaller sync.Map

//export ortshim_go_base_for
func ortshim_go_base_for(caller C.uintptr_t) C.uintptr_t {
	if base, known := baseByCaller.Load(caller); known {
		return C.uintptr_t(base.(capi.Base))
	}
	base, err := baseFor(uintptr(caller))
	if err != nil {
		engine.WarnOnce(dl.PathOf(uintptr(caller)), "found no ONNX Runtime to give the program", err)
		fail(err)
		return C.uintptr_t(uintptr(unsafe.Pointer(C.ortshim_no_ort())))
	}
	offer(base)
	baseByCaller.Store(caller, base)
	return C.uintptr_t(base)
}

// baseFor returns the ORT that the caller is linked to, or else the process's first,
// or else the default one.
func baseFor(caller uintptr) (capi.Base, error) {
	image := dl.Holding(caller)
	defer image.Close()
	if base, err := capi.BaseIn(image); err == nil {
		return base, nil
	}
	for base := range capi.Loaded() {
		return base, nil
	}
	lib, err := capi.OpenDefault()
	if err != nil {
		return 0, err
	}
	return lib.Base, nil
}

//export ortshim_go_opened
func ortshim_go_opened(entry C.uintptr_t) {
	if entry == 0 {
		return
	}
	if base, err := capi.BaseAt(uintptr(entry)); err == nil {
		offer(base)
	}
}

// offer leaves the program to go on without ortshim if it must.
func offer(base capi.Base) {
	export(func() error {
		capi.DefaultTelemetryOff()
		_, err := engine.Offer(base)
		return err
	})
}

var errStatic = errors.New("it is linked statically. Build the program to use libonnxruntime.so (in Rust, with ort's load-dynamic feature), " +
	"or have it register libortshim.so with its session options as a library of custom operators")

//export ortshim_go_loading
func ortshim_go_loading(caller C.uintptr_t) {
	if path := dl.PathOf(uintptr(caller)); !engine.HasMet(path) && !isPython(path) && path != C.GoString(C.ortshim_binding_library()) {
		engine.WarnOnce(path, "exec cannot reach this ONNX Runtime", errStatic)
	}
}
