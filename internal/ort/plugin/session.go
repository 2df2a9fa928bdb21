package plugin

// #include "tables.h"
import "C"

import (
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/cmem"
)

// An epSession is the Go side of an OrtEp: one session's use of a device. Only
// the loading of that session changes it.
type epSession struct {
	*epDevice
	c         *C.ortshim_ep
	modelPath string
	used      bool // some node has a kernel
}

func (d *epDevice) newSession() *epSession {
	s := &epSession{epDevice: d, c: cmem.New[C.ortshim_ep]()}
	*s.c = C.ortshim_ep{vtable: C.ortshim_ep_vtable, api: d.lib.api, name: d.c.name}
	sides.Store(s.c, s)
	return s
}

// claim tells ORT which nodes of a graph the provider runs. Each stays a node of
// its own.
func (s *epSession) claim(graph *C.OrtGraph, claims *C.OrtEpGraphSupportInfo) error {
	if s.Claims == nil {
		return nil
	}
	nodes, err := s.lib.ReadNodes(unsafe.Pointer(graph))
	for _, node := range nodes {
		s.modelPath = node.ModelPath
		if handle := (*C.OrtNode)(node.Pointer()); err == nil && s.Claims(node) {
			err = s.lib.check(C.ortshim_EpGraphSupportInfo_AddNodesToFuse(s.lib.api, claims, &handle, 1, nil))
		}
	}
	return err
}

// compileAll fills out with a kernel for each graph, or else keeps none.
func (s *epSession) compileAll(graphs []*C.OrtGraph, fused []*C.OrtNode, out []*C.OrtNodeComputeInfo) error {
	var kernels []*kernel
	defer func() {
		for _, k := range kernels {
			releaseKernel(k.c)
		}
	}()
	for i := range graphs {
		k, err := s.compile(graphs[i], fused[i])
		if err != nil {
			return err
		}
		kernels = append(kernels, k)
	}
	for i, k := range kernels {
		out[i] = &k.c.vtable
	}
	kernels, s.used = nil, true
	return nil
}

// firstRun is the first moment at which every node is known to have been offered.
// ORT offers a graph again after inlining its functions, and never says which
// time is the last.
func (s *epSession) firstRun() {
	if !s.used && s.Unused != nil {
		s.Unused(s.modelPath, s.kind())
	}
}
