package capi

// #include "abi_binding.h"
import "C"

import (
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/scope"
	"github.com/ortshim/go-ortshim/memoryinfo"
)

// RunTo is [Call.Run] with a say in where ORT allocates each output: memoryOf is
// given its number in the call. Run itself always ends with a copy to the host.
func (c *Call) RunTo(within scope.Scope, memoryOf func(n int) memoryinfo.Info) error {
	l := c.session.lib
	var binding *C.OrtIoBinding
	if err := l.check(C.ortshim_CreateIoBinding(l.api, c.c.session, &binding)); err != nil {
		return err
	}
	defer C.ortshim_ReleaseIoBinding(l.api, binding)
	err := within.Do(func() error { // binding an input may allocate, to copy it
		if err := c.bind(binding, memoryOf); err != nil {
			return err
		}
		return l.check(C.ortshim_RunWithBinding(l.api, c.c.session, c.c.options, binding))
	})
	if err != nil {
		return err
	}
	return c.takeOutputs(binding)
}

func (c *Call) bind(binding *C.OrtIoBinding, memoryOf func(n int) memoryinfo.Info) error {
	l, in, out := c.session.lib, c.c.inputs, c.c.outputs
	for n, name := range unsafe.Slice(in.names, in.count) {
		if err := l.check(C.ortshim_BindInput(l.api, binding, name, unsafe.Slice(in.values, in.count)[n])); err != nil {
			return err
		}
	}
	for n, name := range unsafe.Slice(out.names, out.count) {
		memory, err := l.MemoryInfo(memoryOf(n))
		if given := unsafe.Slice(out.values, out.count)[n]; given != nil {
			err = l.check(C.ortshim_BindOutput(l.api, binding, name, given))
		} else if err == nil {
			err = l.check(C.ortshim_BindOutputToDevice(l.api, binding, name, memory))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// takeOutputs leaves the call as Run would have.
func (c *Call) takeOutputs(binding *C.OrtIoBinding) error {
	l, outputs := c.session.lib, unsafe.Slice(c.c.outputs.values, c.c.outputs.count)
	return l.takeBoundOutputs(binding, func(n int, v Value) {
		if outputs[n] == nil {
			outputs[n] = v
		} else {
			l.Release(v) // another reference to the caller's own
		}
	})
}

// takeBoundOutputs hands take a reference to each output, in order.
func (l *Library) takeBoundOutputs(binding *C.OrtIoBinding, take func(n int, v Value)) error {
	var (
		allocator *C.OrtAllocator
		made      *Value
		count     C.size_t
	)
	if err := l.check(C.ortshim_GetAllocatorWithDefaultOptions(l.api, &allocator)); err != nil {
		return err
	}
	if err := l.check(C.ortshim_GetBoundOutputValues(l.api, binding, allocator, &made, &count)); err != nil {
		return err
	}
	for n, v := range unsafe.Slice(made, count) {
		take(n, v)
	}
	return l.check(C.ortshim_AllocatorFree(l.api, allocator, unsafe.Pointer(made)))
}
