package plugin

// #include "tables.h"
import "C"

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/sys/cmem"
)

// These convert the calls of tables.c and forward them.

// sides has the Go side of each table, by the table's address. A forked child
// lacks those of its parent's devices, whose drivers do not survive a fork.
var sides sync.Map

var errForked = errors.New("ortshim: a forked child cannot use its parent's devices; first use them after the fork")

// with calls f on the Go side of a table. A panic must not unwind through ORT's
// frames, so it becomes an error.
func with[T any](table any, f func(*T) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("ortshim: panic: %v", cause)
		}
	}()
	side, ok := sides.Load(table)
	if !ok {
		return errForked
	}
	return f(side.(*T))
}

func statusOf(api *C.OrtApi, err error) *C.OrtStatus {
	if err == nil {
		return nil
	}
	return (*C.OrtStatus)(capi.NewStatus(uintptr(unsafe.Pointer(api)), capi.CodeEpFail, err.Error()))
}

//export ortshim_ep_registering
func ortshim_ep_registering(name *C.char) *C.OrtEpFactory {
	f, ok := registering.Load(C.GoString(name))
	if !ok {
		return nil
	}
	return &f.(*factory).c.vtable
}

//export ortshim_ep_devices
func ortshim_ep_devices(c *C.ortshim_factory, hardware **C.OrtHardwareDevice, count C.size_t, out **C.OrtEpDevice, capacity C.size_t, written *C.size_t) *C.OrtStatus {
	return statusOf(c.api, with(c, func(f *factory) error {
		n, err := f.list(unsafe.Slice(hardware, count), unsafe.Slice(out, capacity))
		*written = C.size_t(n)
		return err
	}))
}

//export ortshim_ep_create
func ortshim_ep_create(c *C.ortshim_factory, metadata **C.OrtKeyValuePairs, count C.size_t, out **C.OrtEp) *C.OrtStatus {
	return statusOf(c.api, with(c, func(f *factory) error {
		d, err := f.chosen(unsafe.Slice(metadata, count))
		if err == nil {
			*out = &d.newSession().c.vtable
		}
		return err
	}))
}

//export ortshim_ep_allocator
func ortshim_ep_allocator(c *C.ortshim_factory, info unsafe.Pointer, out **C.OrtAllocator) *C.OrtStatus {
	return statusOf(c.api, with(c, func(f *factory) error {
		kind, err := f.lib.Describe(capi.MemoryInfo(info))
		if err != nil {
			return err
		}
		d, err := f.device(kind)
		if err == nil {
			*out = d.allocator
		}
		return err
	}))
}

//export ortshim_ep_can_copy
func ortshim_ep_can_copy(c *C.ortshim_factory, src, dst C.ortshim_memory) bool {
	f, ok := sides.Load(c)
	return ok && f.(*factory).canCopy(dst, src)
}

//export ortshim_ep_copy
func ortshim_ep_copy(c *C.ortshim_factory, src, dst **C.OrtValue, count C.size_t) *C.OrtStatus {
	return statusOf(c.api, with(c, func(f *factory) error { return f.copyValues(unsafe.Slice(dst, count), unsafe.Slice(src, count)) }))
}

//export ortshim_ep_claim
func ortshim_ep_claim(c *C.ortshim_ep, graph *C.OrtGraph, claims *C.OrtEpGraphSupportInfo) *C.OrtStatus {
	return statusOf(c.api, with(c, func(s *epSession) error { return s.claim(graph, claims) }))
}

//export ortshim_ep_compile
func ortshim_ep_compile(c *C.ortshim_ep, graphs **C.OrtGraph, fused **C.OrtNode, count C.size_t, out **C.OrtNodeComputeInfo) *C.OrtStatus {
	return statusOf(c.api, with(c, func(s *epSession) error {
		return s.compileAll(unsafe.Slice(graphs, count), unsafe.Slice(fused, count), unsafe.Slice(out, count))
	}))
}

//export ortshim_ep_first_run
func ortshim_ep_first_run(c *C.ortshim_ep) {
	if s, ok := sides.Load(c); ok {
		s.(*epSession).firstRun()
	}
}

//export ortshim_ep_release
func ortshim_ep_release(c *C.ortshim_ep) {
	sides.Delete(c)
	cmem.Free(c)
}

//export ortshim_ep_compute
func ortshim_ep_compute(c *C.ortshim_kernel, context *C.OrtKernelContext) *C.OrtStatus {
	return statusOf(c.api, with(c, func(k *kernel) error { return k.compute(context) }))
}

//export ortshim_ep_release_kernel
func ortshim_ep_release_kernel(c *C.ortshim_kernel) { releaseKernel(c) }
