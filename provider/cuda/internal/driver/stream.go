package driver

// #include "call.h"
import "C"

import (
	"unsafe"

	"github.com/ortshim/go-ortshim/provider"
)

// A Stream is a queue of work on a device.
type Stream struct {
	c      Context
	handle C.CUstream
}

// NewStream returns a blocking stream: one that keeps order with the legacy
// default stream.
func (c Context) NewStream() (Stream, error) {
	var handle C.CUstream
	err := c.check(C.ortshim_cuStreamCreate(c.on, &handle, C.CU_STREAM_DEFAULT))
	return Stream{c, handle}, err
}

// Handle returns the CUstream.
func (s Stream) Handle() uintptr { return uintptr(unsafe.Pointer(s.handle)) }

// Destroy frees the stream, without waiting for it.
func (s Stream) Destroy() error { return s.c.check(C.ortshim_cuStreamDestroy_v2(s.c.on, s.handle)) }

// Synchronize waits for the work queued so far.
func (s Stream) Synchronize() error {
	return s.c.check(C.ortshim_cuStreamSynchronize(s.c.on, s.handle))
}

// Copy queues a copy. Each side is device or pinned memory.
func (s Stream) Copy(dst, src provider.Addr, size uint64) error {
	return s.c.check(C.ortshim_cuMemcpyAsync(s.c.on, C.CUdeviceptr(dst), C.CUdeviceptr(src), C.size_t(size), s.handle))
}

// Fill queues a fill of device memory.
func (s Stream) Fill(dst provider.Addr, size uint64, value byte) error {
	return s.c.check(C.ortshim_cuMemsetD8Async(s.c.on, C.CUdeviceptr(dst), C.uchar(value), C.size_t(size), s.handle))
}

// An Event marks a place in its stream. A new one has been reached.
type Event struct {
	s      Stream
	handle C.CUevent
}

// NewEvent returns an event for the stream.
func (s Stream) NewEvent() (Event, error) {
	var handle C.CUevent
	err := s.c.check(C.ortshim_cuEventCreate(s.c.on, &handle, C.CU_EVENT_DISABLE_TIMING))
	return Event{s, handle}, err
}

// Record moves the event to the end of the stream.
func (e Event) Record() error {
	return e.s.c.check(C.ortshim_cuEventRecord(e.s.c.on, e.handle, e.s.handle))
}

// Synchronize waits for the stream to reach the event.
func (e Event) Synchronize() error {
	return e.s.c.check(C.ortshim_cuEventSynchronize(e.s.c.on, e.handle))
}

// Destroy frees the event.
func (e Event) Destroy() error { return e.s.c.check(C.ortshim_cuEventDestroy_v2(e.s.c.on, e.handle)) }

// A Kernel is a compiled function with one parameter.
type Kernel struct {
	c        Context
	module   C.CUmodule
	function C.CUfunction
}

// Compile compiles PTX, and returns the named entry of it.
func (c Context) Compile(ptx, entry string) (*Kernel, error) {
	source, name := C.CString(ptx), C.CString(entry)
	defer C.free(unsafe.Pointer(source))
	defer C.free(unsafe.Pointer(name))
	var (
		module   C.CUmodule
		function C.CUfunction
	)
	if err := c.check(C.ortshim_cuModuleLoadData(c.on, &module, unsafe.Pointer(source))); err != nil {
		return nil, err
	}
	if err := c.check(C.ortshim_cuModuleGetFunction(c.on, &function, module, name)); err != nil {
		C.ortshim_cuModuleUnload(c.on, module)
		return nil, err
	}
	return &Kernel{c, module, function}, nil
}

// Unload frees a kernel that is not running.
func (k *Kernel) Unload() error { return k.c.check(C.ortshim_cuModuleUnload(k.c.on, k.module)) }

// A Launch is the shape of one run of a kernel.
type Launch struct {
	Grid, Block [3]uint32
	Shared      uint32 // bytes for each block
}

// Launch queues a kernel. The driver copies its argument before this returns.
func (s Stream) Launch(k *Kernel, l Launch, argument unsafe.Pointer) error {
	return s.c.check(C.ortshim_cuda_launch(s.c.on, k.function, (*C.uint)(&l.Grid[0]), (*C.uint)(&l.Block[0]),
		C.uint(l.Shared), s.handle, argument))
}
