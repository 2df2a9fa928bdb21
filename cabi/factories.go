//go:build linux

package main

// #include "bridge.h"
import "C"

import (
	"log/slog"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/ort/neuronep"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/pool"
)

// hostProvider claims no node. ORT shares its allocator on the environment.
const hostProvider = "OrtshimExecutionProvider"

//export ortshim_go_factories
func ortshim_go_factories(out *unsafe.Pointer, capacity C.size_t, count *C.size_t) *C.OrtStatus {
	var failure unsafe.Pointer
	status := export(func() error {
		host, err := pool.Host()
		if err != nil {
			return err
		}
		providers := []capi.ExecutionProvider{{Name: hostProvider, Pools: []*pool.Pool{host}}}
		if cores := neuronCores(); len(cores) > 0 {
			providers = append(providers, neuronep.New(cores...))
		}
		var n int
		n, failure = capi.CreateEpFactories(served.lib.Base(), providers, unsafe.Slice(out, capacity))
		*count = C.size_t(n)
		return nil
	})
	if failure != nil {
		return (*C.OrtStatus)(failure)
	}
	return C.ortshim_to_ort(C.ortshim_shared.api, status)
}

// neuronCores leaves out a core that is busy, so that the host pool still serves.
func neuronCores() (cores []*pool.Pool) {
	for _, device := range ortshim.Devices() {
		if device.Err != nil || device.Device.Kind() != memoryinfo.Neuron {
			continue
		}
		if p, err := poolOf(device.Device); err != nil {
			slog.Warn("ortshim: the plugin leaves a device out", "error", err)
		} else {
			cores = append(cores, p)
		}
	}
	return cores
}
