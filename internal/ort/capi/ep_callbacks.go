package capi

// #include "ep.h"
import "C"

import (
	"fmt"
	"runtime/cgo"
	"unsafe"
)

// These convert ep.c's calls and forward them.

func valueOfHandle[T any](handle C.uintptr_t) *T { return cgo.Handle(handle).Value().(*T) }

// statusOf is the reverse of check.
func (l *Library) statusOf(err error) *C.OrtStatus {
	if err == nil {
		return nil
	}
	const epFail = 11 // ORT_EP_FAIL
	message := C.CString(err.Error())
	defer C.free(unsafe.Pointer(message))
	return C.ortshim_CreateStatus(l.api, epFail, message)
}

// guard runs a provider's own code. A panic must not unwind through ORT's frames.
func (l *Library) guard(f func() error) (status *C.OrtStatus) {
	defer func() {
		if cause := recover(); cause != nil {
			status = l.statusOf(fmt.Errorf("ortshim: panic: %v", cause))
		}
	}()
	return l.statusOf(f())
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
func ortshim_ep_devices(handle C.uintptr_t, hardware **C.OrtHardwareDevice, count C.size_t, out **C.OrtEpDevice, capacity C.size_t, written *C.size_t) *C.OrtStatus {
	f := valueOfHandle[factory](handle)
	n, err := f.list(unsafe.Slice(hardware, count), unsafe.Slice(out, capacity))
	*written = C.size_t(n)
	return f.lib.statusOf(err)
}

//export ortshim_ep_create
func ortshim_ep_create(handle C.uintptr_t, metadata **C.OrtKeyValuePairs, count C.size_t, out **C.OrtEp) *C.OrtStatus {
	f := valueOfHandle[factory](handle)
	d, err := f.chosen(unsafe.Slice(metadata, count))
	if err == nil {
		*out = &d.newSession().c.vtable
	}
	return f.lib.statusOf(err)
}

//export ortshim_ep_first_run
func ortshim_ep_first_run(handle C.uintptr_t) { valueOfHandle[epSession](handle).firstRun() }

//export ortshim_ep_release
func ortshim_ep_release(handle C.uintptr_t) { valueOfHandle[epSession](handle).release() }

//export ortshim_ep_allocator
func ortshim_ep_allocator(handle C.uintptr_t, info *C.OrtMemoryInfo, out **C.OrtAllocator) *C.OrtStatus {
	f := valueOfHandle[factory](handle)
	kind, err := f.lib.Describe(info)
	if err != nil {
		return f.lib.statusOf(err)
	}
	d, err := f.device(kind)
	if err == nil {
		*out = d.allocator
	}
	return f.lib.statusOf(err)
}

//export ortshim_ep_can_copy
func ortshim_ep_can_copy(handle C.uintptr_t, src, dst C.ortshim_memory) C.bool {
	return C.bool(valueOfHandle[factory](handle).canCopy(dst, src))
}

//export ortshim_ep_copy
func ortshim_ep_copy(handle C.uintptr_t, src, dst **C.OrtValue, count C.size_t) *C.OrtStatus {
	f := valueOfHandle[factory](handle)
	return f.lib.guard(func() error { return f.copyValues(unsafe.Slice(dst, count), unsafe.Slice(src, count)) })
}

//export ortshim_ep_claim
func ortshim_ep_claim(handle C.uintptr_t, graph *C.OrtGraph, claims *C.OrtEpGraphSupportInfo) *C.OrtStatus {
	s := valueOfHandle[epSession](handle)
	return s.lib.guard(func() error { return s.claim(graph, claims) })
}

//export ortshim_ep_compile
func ortshim_ep_compile(handle C.uintptr_t, graphs **C.OrtGraph, fused **C.OrtNode, count C.size_t, out **C.OrtNodeComputeInfo) *C.OrtStatus {
	s := valueOfHandle[epSession](handle)
	return s.lib.guard(func() error {
		return s.compileAll(unsafe.Slice(graphs, count), unsafe.Slice(fused, count), unsafe.Slice(out, count))
	})
}

//export ortshim_ep_compute
func ortshim_ep_compute(handle C.uintptr_t, context *C.OrtKernelContext) *C.OrtStatus {
	k := valueOfHandle[kernel](handle)
	return k.lib.guard(func() error { return k.compute(context) })
}

//export ortshim_ep_release_kernel
func ortshim_ep_release_kernel(handle C.uintptr_t) { valueOfHandle[kernel](handle).release() }
