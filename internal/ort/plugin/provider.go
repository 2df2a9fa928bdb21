// Package plugin presents an execution provider that is written in Go to ORT. It
// knows nothing of any device.
package plugin

// #cgo CFLAGS: -I${SRCDIR}/../capi
// #include "tables.h"
import "C"

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/allocator"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/sys/cmem"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

// An ExecutionProvider runs some of a graph's nodes in Go, on pooled memory.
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
	Claims func(*capi.Node) bool
	// Compile prepares a claimed node to run on one of Pools.
	Compile func(*capi.Node, *pool.Pool) (Kernel, error)
	// Unused, if set, is told of a session in which the provider runs no node. The
	// path is as in a [capi.Node].
	Unused func(modelPath string, device memoryinfo.Info)

	startRun func() error // see RegisterSerial
}

// deviceKey is the entry of an OrtEpDevice's metadata that names its memory.
var deviceKey = C.CString("device")

// A factory is the Go side of an OrtEpFactory.
type factory struct {
	ExecutionProvider
	lib     library
	c       *C.ortshim_factory
	devices []*epDevice
}

// An epDevice is the Go side of an OrtEpDevice.
type epDevice struct {
	*factory
	pool      *pool.Pool
	allocator *C.OrtAllocator
	listed    *C.OrtEpDevice // once ORT has asked
}

// A library is a copy of ORT, in this package's own C types.
type library struct {
	*capi.Library
	api *C.OrtApi
}

func (l library) check(status *C.OrtStatus) error { return l.Check(unsafe.Pointer(status)) }

type value = *C.OrtValue

// newFactory makes the Go side of the table c, and the table too if that is nil.
func newFactory(lib *capi.Library, p ExecutionProvider, c *C.ortshim_factory) (*factory, error) {
	l := library{lib, (*C.OrtApi)(vm.Pointer(lib.API))}
	f := &factory{ExecutionProvider: p, lib: l, c: c}
	for _, memory := range p.Pools {
		a, err := allocator.For(lib, memory)
		if err != nil {
			return nil, err
		}
		f.devices = append(f.devices, &epDevice{factory: f, pool: memory, allocator: (*C.OrtAllocator)(a.Pointer())})
	}
	if len(f.devices) == 0 {
		return nil, errors.New("it has no device")
	}

	if c == nil {
		f.c = cmem.New[C.ortshim_factory]()
		*f.c = C.ortshim_factory{
			vtable: C.ortshim_factory_vtable, api: l.api, name: C.CString(p.Name), vendor: C.uint32_t(f.devices[0].kind().Vendor()),
			transfer: C.ortshim_transfer{vtable: C.ortshim_transfer_vtable, factory: &f.c.vtable, api: l.api},
		}
	}
	sides.Store(f.c, f)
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
			info, _ := l.MemoryInfo(d.kind()) // the allocator has it already
			err = l.check(C.ortshim_EpDevice_AddAllocatorInfo(l.api, created, (*C.OrtMemoryInfo)(unsafe.Pointer(info))))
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
