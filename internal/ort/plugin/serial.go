package plugin

/*
#include "abi_cuda.h"
#include "tables.h"

OrtStatus *ortshim_serial_create(ortshim_factory *self, void *hardware, OrtKeyValuePairs **metadata, size_t count,
                                void *options, void *logger, OrtEp **out);
OrtStatus *ortshim_serial_start(ortshim_ep *self, OrtRunOptions *options);
OrtStatus *ortshim_serial_concurrent(ortshim_ep *self, bool *out);
*/
import "C"

import (
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/pool"
)

// RegisterSerial registers a provider that runs no node, but has a say in each run of
// a session that it is appended to, whichever binding makes the run. It calls
// start on the run's thread, and has ORT make one run of the session at a time.
// Releases before 1.24 do only the first.
func RegisterSerial(l *capi.Library, memory *pool.Pool, start func() error) (*Plugin, error) {
	p, err := Register(l, ExecutionProvider{Name: "OrtshimSerialExecutionProvider", Pools: []*pool.Pool{memory}, startRun: start})
	if err != nil {
		return nil, err
	}
	p.factory.c.vtable.CreateEp = (*[0]byte)(C.ortshim_serial_create)
	return p, nil
}

//nolint:revive // C needs a distinct name for each parameter
//export ortshim_serial_create
func ortshim_serial_create(self *C.ortshim_factory, hardware unsafe.Pointer, metadata **C.OrtKeyValuePairs, count C.size_t, options, logger unsafe.Pointer, out **C.OrtEp) *C.OrtStatus {
	status := ortshim_ep_create(self, metadata, count, out)
	if status == nil {
		ep := (*C.ortshim_ep)(unsafe.Pointer(*out))
		ep.vtable.ort_version_supported = 24
		ep.vtable.OnRunStart = (*[0]byte)(C.ortshim_serial_start)
		ep.optional[C.ORTSHIM_IsConcurrentRunSupported] = C.ortshim_serial_concurrent
	}
	return status
}

//export ortshim_serial_start
func ortshim_serial_start(self *C.ortshim_ep, _ *C.OrtRunOptions) *C.OrtStatus {
	return statusOf(self.api, with(self, func(s *epSession) error { return s.startRun() }))
}

//export ortshim_serial_concurrent
func ortshim_serial_concurrent(_ *C.ortshim_ep, out *C.bool) *C.OrtStatus {
	*out = false
	return nil
}
