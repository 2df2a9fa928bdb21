// Package driver binds the CUDA driver API, which it loads at run time. It
// converts and forwards, and decides nothing.
//
// Invariant: every call but [Context.MakeCurrent] leaves its thread's current
// context as it found it.
package driver

// #include "call.h"
import "C"

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/dl"
	"github.com/ortshim/go-ortshim/provider"
)

// An Error is a failed call to the driver.
type Error struct {
	Call string // such as "cuMemCreate"
	Code int    // a CUresult
	Name string // such as "CUDA_ERROR_OUT_OF_MEMORY"
}

func (e *Error) Error() string { return e.Call + ": " + e.Name }

// Is makes exhaustion match [provider.ErrOutOfMemory].
func (e *Error) Is(target error) bool {
	return target == provider.ErrOutOfMemory && e.Code == C.CUDA_ERROR_OUT_OF_MEMORY
}

// Exhausted returns the error of a call that asks for more than there is.
func Exhausted(call string) error {
	return &Error{call, C.CUDA_ERROR_OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY"}
}

// A Driver is a loaded and initialised driver. It is never unloaded.
type Driver struct{ on C.ortshim_cuda }

// Load opens the driver, resolves every symbol that is used, and initialises it.
func Load(library string) (Driver, error) {
	image, err := dl.Open(library)
	if err != nil {
		return Driver{}, fmt.Errorf("%w; is NVIDIA's driver installed?", err)
	}
	table := new(C.ortshim_cuda_table)
	symbols := strings.Fields(C.GoString(C.ortshim_cuda_symbols()))
	slots := unsafe.Slice((*uintptr)(unsafe.Pointer(table)), len(symbols))
	for i, symbol := range symbols {
		if slots[i] = image.Symbol(symbol); slots[i] == 0 {
			image.Close()
			return Driver{}, fmt.Errorf("%q lacks %s; want a driver for CUDA 11 or newer", library, symbol)
		}
	}
	d := Driver{C.ortshim_cuda{table: table}}
	return d, d.check(C.ortshim_cuInit(d.on, 0))
}

func (d Driver) check(result C.ortshim_cuda_result) error {
	if result.code == C.CUDA_SUCCESS {
		return nil
	}
	err := &Error{Call: strings.TrimSuffix(C.GoString(result.call), "_v2"), Code: int(result.code)}
	var name *C.char
	switch {
	case C.ortshim_cuGetErrorName(C.ortshim_cuda{table: d.on.table}, result.code, &name).code == C.CUDA_SUCCESS:
		err.Name = C.GoString(name)
	case result.code == C.CUDA_ERROR_STUB_LIBRARY: // a stub cannot even name its errors
		err.Name = "CUDA_ERROR_STUB_LIBRARY"
	default:
		err.Name = fmt.Sprintf("CUDA error %d", result.code)
	}
	return err
}

// Count returns the number of GPUs.
func (d Driver) Count() (int, error) {
	var count C.int
	err := d.check(C.ortshim_cuDeviceGetCount(d.on, &count))
	return int(count), err
}

// A Device is one GPU. Asking about it takes none of its memory.
type Device struct {
	Driver
	id C.CUdevice
}

// Device returns the GPU with the given number.
func (d Driver) Device(ordinal int32) (Device, error) {
	var id C.CUdevice
	err := d.check(C.ortshim_cuDeviceGet(d.on, &id, C.int(ordinal)))
	return Device{d, id}, err
}

// Name returns the GPU's model.
func (d Device) Name() (string, error) {
	var name [256]C.char
	err := d.check(C.ortshim_cuDeviceGetName(d.on, &name[0], C.int(len(name)-1), d.id))
	return C.GoString(&name[0]), err
}

// A Feature is something that a device may lack.
type Feature C.CUdevice_attribute

// The features.
const (
	UnifiedAddressing Feature = C.CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING
	VirtualMemory     Feature = C.CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED
)

// Has reports whether the device has a feature.
func (d Device) Has(feature Feature) (bool, error) {
	var value C.int
	err := d.check(C.ortshim_cuDeviceGetAttribute(d.on, &value, C.CUdevice_attribute(feature), d.id))
	return value != 0, err
}

// A Context is a reference to a device's primary context, which is the one that
// the CUDA runtime, and so ORT, uses.
type Context struct{ Device }

// Retain returns the device's primary context.
func (d Device) Retain() (Context, error) {
	var context C.CUcontext
	err := d.check(C.ortshim_cuDevicePrimaryCtxRetain(d.on, &context, d.id))
	d.on.context = context
	return Context{d}, err
}

// Release drops the reference.
func (c Context) Release() error {
	c.on.context = nil
	return c.check(C.ortshim_cuDevicePrimaryCtxRelease_v2(c.on, c.id))
}

// MakeCurrent puts the context in place of the calling thread's current one.
func (c Context) MakeCurrent() error {
	return c.check(C.ortshim_cuCtxSetCurrent(C.ortshim_cuda{table: c.on.table}, c.on.context))
}

// Synchronize waits for the work on all the context's streams.
func (c Context) Synchronize() error { return c.check(C.ortshim_cuCtxSynchronize(c.on)) }
