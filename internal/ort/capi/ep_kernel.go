package capi

// #include "ep.h"
import "C"

import (
	"fmt"
	"log/slog"
	"runtime/cgo"
	"slices"
	"unsafe"
)

// A Kernel runs one node of one session.
type Kernel interface {
	// Compute may be called concurrently. Its work may still be queued when it
	// returns, if the pool's provider orders later operations after it.
	Compute(*Computation) error
	// Close is called once, as the session is released.
	Close() error
}

// A kernel is the Go side of an OrtNodeComputeInfo.
//
// ORT runs a fused node in place of the claimed one, whose inputs and outputs have their
// own order, with no repeats and without the outputs that nothing reads.
type kernel struct {
	*epDevice
	Kernel
	inputs, outputs []int // the fused node's index for each of the node's, or -1
	c               *C.ortshim_kernel
}

func (d *epDevice) compile(graph *C.OrtGraph, fused *C.OrtNode) (*kernel, error) {
	r := d.lib.newReader()
	nodes, actual := r.readNodes(graph), r.readNode(fused)
	if r.err != nil {
		return nil, r.err
	}
	node := nodes[0]
	compiled, err := d.Compile(node, d.pool)
	if err != nil {
		return nil, fmt.Errorf("node %q on %s: %w", node.Name, d.kind(), err)
	}
	k := &kernel{d, compiled, indexes(node.Inputs, actual.Inputs), indexes(node.Outputs, actual.Outputs), &zeroed[C.ortshim_kernel](1)[0]}
	*k.c = C.ortshim_kernel{vtable: C.ortshim_kernel_vtable, handle: C.uintptr_t(cgo.NewHandle(k)), api: k.lib.api}
	return k, nil
}

// indexes returns where each of ports is among others.
func indexes(ports, others []Port) []int {
	found := make([]int, len(ports))
	for i, p := range ports {
		found[i] = slices.IndexFunc(others, func(other Port) bool { return other.Name == p.Name })
	}
	return found
}

func (k *kernel) release() {
	if err := k.lib.check(k.lib.guard(k.Close)); err != nil {
		slog.Warn("ortshim: a node was not released", "provider", k.Name, "error", err)
	}
	cgo.Handle(k.c.handle).Delete()
	C.free(unsafe.Pointer(k.c))
}
