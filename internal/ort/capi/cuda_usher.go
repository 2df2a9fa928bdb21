package capi

/*
#include "abi_cuda.h"
#include "ep.h"

OrtStatus *ortshim_usher_create(ortshim_factory *self, void *hardware, OrtKeyValuePairs **metadata, size_t count,
                                void *options, void *logger, OrtEp **out);
OrtStatus *ortshim_usher_start(ortshim_ep *self, OrtRunOptions *options);
OrtStatus *ortshim_usher_concurrent(ortshim_ep *self, bool *out);
*/
import "C"

import (
	"unsafe"

	"github.com/ortshim/go-ortshim/pool"
)

// NewUsher registers a provider that runs no node, but has a say in each run of
// a session that it is appended to, whichever binding makes the run. It calls
// start on the run's thread, and has ORT make one run of the session at a time.
// Releases before 1.24 do only the first.
func (l *Library) NewUsher(memory *pool.Pool, start func() error) (*Plugin, error) {
	p, err := l.Register(ExecutionProvider{Name: "OrtshimUsherExecutionProvider", Pools: []*pool.Pool{memory}, startRun: start})
	if err != nil {
		return nil, err
	}
	p.factory.c.vtable.CreateEp = (*[0]byte)(C.ortshim_usher_create)
	return p, nil
}

//nolint:revive // C needs a distinct name for each parameter
//export ortshim_usher_create
func ortshim_usher_create(self *C.ortshim_factory, hardware unsafe.Pointer, metadata **C.OrtKeyValuePairs, count C.size_t, options, logger unsafe.Pointer, out **C.OrtEp) *C.OrtStatus {
	status := ortshim_ep_create(self.handle, metadata, count, out)
	if status == nil {
		ep := (*C.ortshim_ep)(unsafe.Pointer(*out))
		ep.vtable.ort_version_supported = 24
		ep.vtable.OnRunStart = (*[0]byte)(C.ortshim_usher_start)
		ep.optional[C.ORTSHIM_IsConcurrentRunSupported] = C.ortshim_usher_concurrent
	}
	return status
}

//export ortshim_usher_start
func ortshim_usher_start(self *C.ortshim_ep, _ *C.OrtRunOptions) *C.OrtStatus {
	s := valueOfHandle[epSession](self.handle)
	return s.lib.guard(s.startRun)
}

//export ortshim_usher_concurrent
func ortshim_usher_concurrent(_ *C.ortshim_ep, out *C.bool) *C.OrtStatus {
	*out = false
	return nil
}
