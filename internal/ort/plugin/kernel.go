package plugin

// #include "tables.h"
import "C"

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/sys/cmem"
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
	nodes, nodesErr := d.lib.ReadNodes(unsafe.Pointer(graph))
	actual, fusedErr := d.lib.ReadNode(unsafe.Pointer(fused))
	if err := errors.Join(nodesErr, fusedErr); err != nil {
		return nil, err
	}
	node := nodes[0]
	compiled, err := d.Compile(node, d.pool)
	if err != nil {
		return nil, fmt.Errorf("node %q on %s: %w", node.Name, d.kind(), err)
	}
	k := &kernel{d, compiled, indexes(node.Inputs, actual.Inputs), indexes(node.Outputs, actual.Outputs), cmem.New[C.ortshim_kernel]()}
	*k.c = C.ortshim_kernel{vtable: C.ortshim_kernel_vtable, api: k.lib.api}
	sides.Store(k.c, k)
	return k, nil
}

// indexes returns where each of ports is among others.
func indexes(ports, others []capi.Port) []int {
	found := make([]int, len(ports))
	for i, p := range ports {
		found[i] = slices.IndexFunc(others, func(other capi.Port) bool { return other.Name == p.Name })
	}
	return found
}

func releaseKernel(c *C.ortshim_kernel) {
	if err := with(c, (*kernel).Close); err != nil && !errors.Is(err, errForked) {
		slog.Warn("ortshim: a node was not released", "error", err)
	}
	sides.Delete(c)
	cmem.Free(c)
}
