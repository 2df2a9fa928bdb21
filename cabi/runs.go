//go:build linux

package main

// #include "bridge.h"
import "C"

import (
	"context"
	"maps"
	"slices"
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/ortshim"
)

// run admits work by the size of its inputs. If it is refused, it is repeated
// only if no output lies on an input, which the first attempt may have changed.
func run(work *C.ortshim_work, session *C.OrtSession, inputs []capi.Extent, outputs func() ([]capi.Extent, error)) error {
	do := attempt(work, func() bool {
		written, err := outputs()
		return err == nil && !slices.ContainsFunc(written, func(e capi.Extent) bool { return slices.ContainsFunc(inputs, e.Overlaps) })
	})
	guard, ok := guards.Load(session)
	if !ok { // it was made without the stand-in
		return do()
	}
	var size int64
	for _, input := range inputs {
		size += int64(input.Size)
	}
	return guard.(*ortshim.Guard).Do(context.Background(), size, do)
}

//export ortshim_go_run
func ortshim_go_run(
	work *C.ortshim_work, session *C.OrtSession, inputs *unsafe.Pointer, inputCount C.size_t, outputs *unsafe.Pointer, outputCount C.size_t,
) C.ortshim_status {
	return export(func() error {
		return run(work, session, extents(inputs, inputCount), func() ([]capi.Extent, error) { return extents(outputs, outputCount), nil })
	})
}

func extents(values *unsafe.Pointer, count C.size_t) []capi.Extent {
	all := make([]capi.Extent, count)
	for i, value := range unsafe.Slice(values, count) {
		all[i] = served.lib.Extent(value)
	}
	return all
}

// bound has the inputs of each OrtIoBinding, by name.
var bound = struct {
	sync.Mutex
	inputs map[unsafe.Pointer]map[string]capi.Extent
}{inputs: map[unsafe.Pointer]map[string]capi.Extent{}}

//export ortshim_go_run_bound
func ortshim_go_run_bound(work *C.ortshim_work, session *C.OrtSession, binding unsafe.Pointer) C.ortshim_status {
	return export(func() error {
		bound.Lock()
		inputs := slices.Collect(maps.Values(bound.inputs[binding]))
		bound.Unlock()
		return run(work, session, inputs, func() ([]capi.Extent, error) { return served.lib.BoundOutputs(binding) })
	})
}

//export ortshim_go_bind
func ortshim_go_bind(binding unsafe.Pointer, name *C.char, value unsafe.Pointer) C.ortshim_status {
	return export(func() error {
		extent := served.lib.Extent(value)
		bound.Lock()
		defer bound.Unlock()
		if bound.inputs[binding] == nil {
			bound.inputs[binding] = map[string]capi.Extent{}
		}
		bound.inputs[binding][C.GoString(name)] = extent
		return nil
	})
}

//export ortshim_go_forget_binding
func ortshim_go_forget_binding(binding unsafe.Pointer) C.ortshim_status {
	return export(func() error {
		bound.Lock()
		defer bound.Unlock()
		delete(bound.inputs, binding)
		return nil
	})
}
