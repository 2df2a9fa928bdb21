//go:build linux

package main

// #include "bridge.h"
import "C"

import (
	"log/slog"
	"strconv"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/device"
	"github.com/ortshim/go-ortshim/internal/engine"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/ort/neuronep"
	"github.com/ortshim/go-ortshim/internal/ort/plugin"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

// These are the entry points that ORT calls in a library that a program has
// registered with it. They are the way in for a binding that hides ORT's C API.

// forORT is export for a function that ORT calls.
func forORT(ort *C.const_OrtApiBase, body func(*capi.Library) error) *C.OrtStatus {
	status := export(func() error {
		lib, err := serve(baseOf(ort), "")
		if err != nil {
			return err
		}
		return body(lib)
	})
	code := capi.CodeFail
	switch status {
	case C.ORTSHIM_OK:
		return nil
	case C.ORTSHIM_ERROR_VERSION:
		code = capi.CodeNotImplemented
	}
	// Every release has the first API, and so can be told of a failure.
	return (*C.OrtStatus)(capi.NewStatus(baseOf(ort).Table(1), code, C.GoString(C.ortshim_last_error())))
}

// RegisterCustomOps adds no operator, but puts the options on the pool.
//
//export RegisterCustomOps
func RegisterCustomOps(pointer *C.OrtSessionOptions, ort *C.const_OrtApiBase) *C.OrtStatus {
	return forORT(ort, func(lib *capi.Library) error {
		options := capi.Options{Library: lib, Pointer: unsafe.Pointer(pointer)}
		if _, asked := options.Entry("ortshim.ask"); asked { // the Python package has no other way to learn it
			hasPackage.Store(true)
			return options.SetEntry("ortshim.base", strconv.FormatUint(uint64(lib.Base), 10))
		}
		if isPython(lib.Path) {
			bootstrap(false)
		}
		return engine.Apply(options)
	})
}

// CreateEpFactories is called with ORT's environment locked.
//
//nolint:revive // C needs a distinct name for each parameter
//export CreateEpFactories
func CreateEpFactories(name *C.const_char, ort *C.const_OrtApiBase, logger unsafe.Pointer, out *unsafe.Pointer, capacity C.size_t, count *C.size_t) *C.OrtStatus {
	return forORT(ort, func(lib *capi.Library) error {
		if isPython(lib.Path) {
			bootstrap(false)
		}
		providers := []plugin.ExecutionProvider{plugin.Host(engine.Host)}
		if cores := neuronCores(); len(cores) > 0 {
			providers = append(providers, neuronep.New(cores...))
		}
		factories := unsafe.Slice(out, min(int(capacity), len(providers)))
		for i := range factories {
			factory, err := plugin.Factory(lib, providers[i])
			if err != nil {
				return err
			}
			give(&factories[i], uintptr(factory))
		}
		*count = C.size_t(len(factories))
		return nil
	})
}

// ReleaseEpFactory has nothing to do.
//
//export ReleaseEpFactory
func ReleaseEpFactory(unsafe.Pointer) *C.OrtStatus { return nil }

// neuronCores leaves out a core that is busy, so that the host pool still serves.
func neuronCores() (cores []*pool.Pool) {
	for _, core := range device.List(memoryinfo.Neuron) {
		if core.Err != nil {
			continue
		}
		if p, err := poolOf(core.Device); err != nil {
			slog.Warn("ortshim: the plugin leaves a device out", "error", err)
		} else {
			cores = append(cores, p)
		}
	}
	return cores
}
