package allocator

// #cgo windows LDFLAGS: -lpthread
// #include "loop_probe.h"
import "C"

import (
	"errors"
	"log/slog"
	"slices"
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/onnx"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/sys/cmem"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
)

// inLoop reports whether a stack is inside one of ORT's parallel loops.
//
// A refusal is thrown as an exception, which ORT turns into a clean error, with
// one exception of its own: a throw from inside a parallel loop unwinds state
// that other threads still use, and crashes or hangs. A few kernels, such as
// fp16 Attention, allocate scratch there. Those requests must be served, from
// the pool's headroom.
//
// ORT does not say when a thread is in a loop, and its symbols are hidden. So
// the first refusal runs one loop in an operator of our own, and keeps the return
// addresses that are on the stack only inside it. Every parallel loop passes
// through these landmarks, on each of its threads.
func inLoop(lib *capi.Library, stack *C.ortshim_frames) bool {
	learn, _ := landmarksOf.LoadOrStore(lib, sync.OnceValue(func() []C.uintptr_t {
		// On another thread, since this one may be in a loop and ORT cannot nest them.
		learnt := make(chan []C.uintptr_t)
		go func() {
			landmarks, err := findLandmarks(lib)
			if err != nil {
				slog.Error("ortshim: a refusal inside a parallel loop is unsafe", "library", lib.Path, "error", err)
			}
			learnt <- landmarks
		}()
		return <-learnt
	}))
	return slices.ContainsFunc(learn.(func() []C.uintptr_t)(), func(landmark C.uintptr_t) bool {
		return slices.Contains(stack.addresses[:stack.count], landmark)
	})
}

// landmarksOf has, for each *capi.Library, a function that gives its landmarks.
var landmarksOf sync.Map

func findLandmarks(lib *capi.Library) ([]C.uintptr_t, error) {
	probe := cmem.New[C.ortshim_probe]()
	defer cmem.Free(probe)
	probe.op, probe.api = C.ortshim_probe_op, (*C.OrtApi)(vm.Pointer(lib.API))
	if err := runProbe(lib, probe); err != nil {
		return nil, err
	}
	outside := probe.outside.addresses[:probe.outside.count]
	landmarks := slices.DeleteFunc(slices.Clone(probe.inside.addresses[:probe.inside.count]), func(address C.uintptr_t) bool {
		return slices.Contains(outside, address)
	})
	if len(landmarks) == 0 {
		return nil, errors.New("its stack cannot be walked")
	}
	return landmarks, nil
}

func runProbe(lib *capi.Library, probe *C.ortshim_probe) error {
	check := func(status *C.OrtStatus) error { return lib.Check(unsafe.Pointer(status)) }
	api, name := probe.api, C.CString("ortshim")
	defer cmem.Free(name)
	var domain *C.OrtCustomOpDomain
	if err := check(C.ortshim_CreateCustomOpDomain(api, name, &domain)); err != nil {
		return err
	}
	defer C.ortshim_ReleaseCustomOpDomain(api, domain)
	options, err := lib.NewOptions(nil)
	if err != nil {
		return err
	}
	defer options.Release()
	native := (*C.OrtSessionOptions)(options.Pointer)
	if err := errors.Join(
		options.SetThreads(2),
		check(C.ortshim_CustomOpDomain_Add(api, domain, &probe.op)),
		check(C.ortshim_AddCustomOpDomain(api, native, domain)),
		check(C.ortshim_SetSessionGraphOptimizationLevel(api, native, C.ORT_DISABLE_ALL)), // or the node is folded
	); err != nil {
		return err
	}
	output, err := options.Evaluate(onnx.Graph{
		Name:    "probe",
		Nodes:   []onnx.Node{{Domain: "ortshim", Operator: "Probe", Outputs: []string{"y"}}},
		Outputs: []onnx.Value{{Name: "y", Type: dtype.Float32}},
	})
	lib.Release(output)
	return err
}
