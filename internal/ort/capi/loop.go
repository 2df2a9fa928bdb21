package capi

// #cgo windows LDFLAGS: -lpthread
// #include "loop_probe.h"
import "C"

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"unsafe"
)

// LearnLoops makes it safe for this Library's allocators to enforce a limit.
//
// A refusal is thrown as an exception, which ORT turns into a clean error, with
// one exception of its own: a throw from inside a parallel loop unwinds state
// that other threads still use, and crashes or hangs. A few kernels, such as
// fp16 Attention, allocate scratch there. Those requests must be served, from
// the pool's headroom.
//
// ORT does not say when a thread is in a loop, and its symbols are hidden. So
// this runs one loop in an operator of our own, and keeps the return addresses
// that are on the stack only inside it. Every parallel loop passes through
// them, on each of its threads, and the allocator looks for them before it
// throws. The first refusal calls LearnLoops if no one has, but a forked child
// cannot, so call it as soon as there is a limit.
func (l *Library) LearnLoops() error {
	l.learn.Do(func() {
		if err := l.learnLoops(); err != nil {
			l.learnErr = fmt.Errorf("prepare %q for a memory limit: %w", l.Path, err)
		}
	})
	return l.learnErr
}

func (l *Library) learnLoops() error {
	if err := l.Join(); err != nil {
		return err
	}
	probe := &zeroed[C.ortshim_probe](1)[0]
	defer C.free(unsafe.Pointer(probe))
	probe.op, probe.api = C.ortshim_probe_op, l.api
	if err := l.runProbe(&probe.op); err != nil {
		return err
	}
	outside := probe.outside.addresses[:probe.outside.count]
	landmarks := slices.DeleteFunc(probe.inside.addresses[:probe.inside.count], func(address C.uintptr_t) bool {
		return slices.Contains(outside, address)
	})
	if len(landmarks) == 0 {
		return errors.New("its stack cannot be walked")
	}
	count := copy(l.loop.addresses[:], landmarks)
	atomic.StoreInt32((*int32)(unsafe.Pointer(&l.loop.count)), int32(count))
	return nil
}

func (l *Library) runProbe(op *C.OrtCustomOp) error {
	name := C.CString("ortshim")
	defer C.free(unsafe.Pointer(name))
	var domain *C.OrtCustomOpDomain
	if err := l.check(C.ortshim_CreateCustomOpDomain(l.api, name, &domain)); err != nil {
		return err
	}
	defer C.ortshim_ReleaseCustomOpDomain(l.api, domain)
	options, err := l.newOptions(SessionConfig{Threads: 2})
	if err != nil {
		return err
	}
	defer C.ortshim_ReleaseSessionOptions(l.api, options)
	if err := errors.Join(
		l.check(C.ortshim_CustomOpDomain_Add(l.api, domain, op)),
		l.check(C.ortshim_AddCustomOpDomain(l.api, options, domain)),
		l.check(C.ortshim_SetSessionGraphOptimizationLevel(l.api, options, C.ORT_DISABLE_ALL)), // or the node is folded
	); err != nil {
		return err
	}

	session, err := l.NewSession(Model{Bytes: []byte(probeModel)}, SessionConfig{Base: unsafe.Pointer(options)})
	if err != nil {
		return err
	}
	defer session.Release()
	call, err := session.NewCall(Scope{})
	if err != nil {
		return err
	}
	defer call.Release()
	call.AddOutput(0, nil)
	err = call.Run()
	l.Release(call.Output(0))
	return err
}

// probeModel is a ModelProto for y = ortshim.Probe(). Each field is its tag, its
// length if it has one, and its value.
const probeModel = "\x08\x08" + // ir_version 8
	"\x42\x0b" + "\x0a\x07ortshim" + "\x10\x01" + // opset_import: domain, version 1
	"\x3a\x23" + // graph:
	"\x0a\x13" + "\x12\x01y" + "\x22\x05Probe" + "\x3a\x07ortshim" + // node: output, op_type, domain
	"\x12\x01g" + // name
	"\x62\x09" + "\x0a\x01y" + "\x12\x04\x0a\x02\x08\x01" // output: name, a float tensor
