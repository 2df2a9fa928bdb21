package allocator

// #cgo windows LDFLAGS: -lpthread
// #include "stack_probe.h"
import "C"

import (
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/onnx"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/sys/cmem"
	"github.com/ortshim/go-ortshim/internal/sys/dl"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
)

// A throw from inside one of ORT's parallel loops unwinds state that other threads
// still use, and crashes or hangs. A few kernels, such as fp16 Attention, allocate
// scratch there. A throw that reaches the top of one of ORT's threads is as bad.
//
// ORT does not say where a thread is, and its symbols are hidden. So the first refusal
// runs an operator of our own, which records its stack in each such place. The return
// addresses that tell those stacks apart are the landmarks.
type landmarks struct {
	kernel []uintptr // on the way into any operator, where ORT catches exceptions
	loop   []uintptr // on the way from there into a loop of any kind
	worker []uintptr // at the top of each of ORT's own threads
}

// A place says where a stack is.
type place struct {
	// safe says that an exception is known to be caught. The thread is in no loop, and is
	// either in an operator or one of the program's own.
	safe bool
	// inOwnKernel says that it is safe, on the thread that called Run, with no code but
	// ORT's between the request and there.
	inOwnKernel               bool
	inORT, inKernel, onWorker bool
}

func placeOf(lib *capi.Library, stack *C.ortshim_frames) place {
	frames := addresses(stack)
	first := slices.IndexFunc(frames, inside(lib))
	at := place{inORT: first >= 0}
	marks, known := landmarksOf(lib)
	if !known {
		return at
	}
	has := func(frames, some []uintptr) bool {
		return slices.ContainsFunc(frames, func(frame uintptr) bool { return slices.Contains(some, frame) })
	}
	at.inKernel, at.onWorker = has(frames, marks.kernel), has(frames, marks.worker)
	at.safe = !has(frames, marks.loop) && (!at.onWorker || at.inKernel)
	if at.safe && at.inORT && !at.onWorker {
		end := first
		for end < len(frames) && inside(lib)(frames[end]) {
			end++
		}
		at.inOwnKernel = has(frames[first:end], marks.kernel)
	}
	return at
}

func addresses(stack *C.ortshim_frames) []uintptr {
	return slices.Clone(unsafe.Slice((*uintptr)(unsafe.Pointer(&stack.addresses)), stack.count))
}

func inside(lib *capi.Library) func(uintptr) bool {
	return func(frame uintptr) bool { return dl.PathOf(frame) == lib.Path }
}

// A search is the one for a library's landmarks.
type search struct {
	done  chan struct{}
	marks landmarks
	err   error
}

var searches sync.Map // of *search, by *capi.Library

func landmarksOf(lib *capi.Library) (marks landmarks, known bool) {
	found, begun := searches.LoadOrStore(lib, &search{done: make(chan struct{})})
	s := found.(*search)
	if !begun {
		go func() { // on another thread, since this one may be in a loop and ORT cannot nest them
			defer close(s.done)
			if s.marks, s.err = findLandmarks(lib); s.err != nil {
				slog.Error("ortshim: no request can safely be refused, so those past a limit are served from files", "library", lib.Path, "error", s.err)
			}
		}()
	}
	select {
	case <-s.done:
		return s.marks, s.err == nil
	case <-time.After(10 * time.Second): // this thread may hold a lock of ORT's that the search needs
		return marks, false
	}
}

func findLandmarks(lib *capi.Library) (marks landmarks, err error) {
	for _, blockBase := range []string{"0", "4"} { // each gives another kind of loop
		probe := cmem.New[C.ortshim_probe]()
		defer cmem.Free(probe)
		probe.op, probe.api = C.ortshim_probe_op, (*C.OrtApi)(vm.Pointer(lib.API))
		if err := runProbe(lib, probe, blockBase); err != nil {
			return marks, err
		}
		only := func(stack *C.ortshim_frames, except []uintptr) []uintptr {
			return slices.DeleteFunc(addresses(stack), func(frame uintptr) bool { return !inside(lib)(frame) || slices.Contains(except, frame) })
		}
		outside := only(&probe.outside, nil)
		loop := only(&probe.inside, outside)
		worker := only(&probe.worker, loop)
		const near = 3 // frames, all of which are inside the part of Run that catches
		if len(outside) <= near || len(loop) == 0 || len(worker) == 0 {
			return marks, errors.New("its stack cannot be walked")
		}
		marks = landmarks{outside[:near], append(marks.loop, loop...), append(marks.worker, worker...)}
	}
	return marks, nil
}

func runProbe(lib *capi.Library, probe *C.ortshim_probe, blockBase string) error {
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
		options.SetEntry("session.dynamic_block_base", blockBase),
		check(C.ortshim_DisableCpuMemArena(api, native)), // whose first block might itself be refused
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
