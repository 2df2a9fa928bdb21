package capi

// #include "ep.h"
import "C"

import (
	"errors"
	"fmt"
	"runtime/cgo"
	"slices"
	"unsafe"

	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

// An ExecutionProvider runs some of a graph's nodes in Go, on pooled memory. The
// ep files present one to ORT as a plugin, and know nothing of any device.
//
// Invariant: a [Kernel] sees only addresses in its own pool. ORT copies values
// between nodes through the pool's provider; what it leaves elsewhere is copied
// here.
type ExecutionProvider struct {
	Name string
	// Pools has one pool for each device, at least one. A session uses one device.
	// ORT lists at most eight for a provider, and ignores the rest.
	Pools []*pool.Pool
	// Claims reports whether the provider runs a node. If it is nil, the provider
	// supplies only memory.
	Claims func(*Node) bool
	// Compile prepares a claimed node to run on one of Pools.
	Compile func(*Node, *pool.Pool) (Kernel, error)
	// Unused, if set, is told of a session in which the provider runs no node. The
	// path is as in a [Node].
	Unused func(modelPath string, device memoryinfo.Info)

	startRun func() error // only an usher's
}

// deviceKey is the entry of an OrtEpDevice's metadata that names its memory.
var deviceKey = C.CString("device")

// A factory is the Go side of an OrtEpFactory.
type factory struct {
	ExecutionProvider
	lib     *Library
	c       *C.ortshim_factory
	devices []*epDevice
}

// An epDevice is the Go side of an OrtEpDevice.
type epDevice struct {
	*factory
	pool      *pool.Pool
	info      MemoryInfo
	allocator *C.OrtAllocator
	listed    *C.OrtEpDevice // once ORT has asked
}

func (l *Library) newFactory(p ExecutionProvider) (*factory, error) {
	f := &factory{ExecutionProvider: p, lib: l}
	for _, memory := range p.Pools {
		d := &epDevice{factory: f, pool: memory}
		var err error
		if d.info, err = l.MemoryInfo(d.kind()); err != nil {
			return nil, err
		}
		if d.allocator, err = l.Allocator(memory); err != nil {
			return nil, err
		}
		f.devices = append(f.devices, d)
	}
	if len(f.devices) == 0 {
		return nil, errors.New("it has no device")
	}

	name, handle := C.CString(p.Name), C.uintptr_t(cgo.NewHandle(f))
	f.c = &zeroed[C.ortshim_factory](1)[0]
	*f.c = C.ortshim_factory{
		vtable: C.ortshim_factory_vtable, handle: handle, api: l.api, name: name, vendor: C.uint32_t(f.devices[0].kind().Vendor()),
		transfer: C.ortshim_transfer{vtable: C.ortshim_transfer_vtable, handle: handle, api: l.api},
	}
	return f, nil
}

func (d *epDevice) kind() memoryinfo.Info { return d.pool.Provider().Info() }

// device returns the device that has a kind of memory.
func (f *factory) device(kind memoryinfo.Info) (*epDevice, error) {
	for _, d := range f.devices {
		if d.kind() == kind {
			return d, nil
		}
	}
	return nil, fmt.Errorf("%s does not serve %s", f.Name, kind)
}

// list fills out with the devices, and returns how many fit. ORT finds hardware
// itself and knows few kinds, so each device is attached to the CPU.
func (f *factory) list(hardware []*C.OrtHardwareDevice, out []*C.OrtEpDevice) (int, error) {
	l := f.lib
	cpu := slices.IndexFunc(hardware, func(h *C.OrtHardwareDevice) bool {
		return C.ortshim_HardwareDevice_Type(l.api, h) == C.OrtHardwareDeviceType_CPU
	})
	if cpu < 0 {
		return 0, errors.New("ONNX Runtime lists no CPU")
	}
	count := min(len(f.devices), len(out))
	for i, d := range f.devices[:count] {
		var (
			metadata *C.OrtKeyValuePairs
			created  *C.OrtEpDevice
		)
		name := C.CString(d.kind().String())
		C.ortshim_CreateKeyValuePairs(l.api, &metadata)
		C.ortshim_AddKeyValuePair(l.api, metadata, deviceKey, name)
		err := l.check(C.ortshim_CreateEpDevice(l.api, &f.c.vtable, hardware[cpu], metadata, nil, &created))
		C.ortshim_ReleaseKeyValuePairs(l.api, metadata)
		C.free(unsafe.Pointer(name))
		if err == nil {
			err = l.check(C.ortshim_EpDevice_AddAllocatorInfo(l.api, created, d.info))
		}
		if err != nil {
			return 0, err
		}
		out[i], d.listed = created, created
	}
	return count, nil
}

// chosen returns the device that a session's options name.
func (f *factory) chosen(metadata []*C.OrtKeyValuePairs) (*epDevice, error) {
	if len(metadata) != 1 {
		return nil, fmt.Errorf("a session takes one device of %s, not %d", f.Name, len(metadata))
	}
	kind, err := memoryinfo.Parse(C.GoString(C.ortshim_GetKeyValue(f.lib.api, metadata[0], deviceKey)))
	if err != nil {
		return nil, err
	}
	return f.device(kind)
}
