//go:build linux

package main

// #include "bridge.h"
import "C"

import (
	"errors"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/tensor"
)

// Addresses cross as integers, because the host may be unable to reach them.

func poolNamed(device *C.char) (*pool.Pool, error) {
	info, err := memoryinfo.Parse(C.GoString(device))
	if err != nil {
		return nil, badArgument(err)
	}
	return poolOf(info)
}

func poolOf(info memoryinfo.Info) (*pool.Pool, error) {
	switch info.Kind() {
	case memoryinfo.CPU:
		return pool.Host()
	case memoryinfo.CUDAPinned:
		gpu, _ := memoryinfo.New(memoryinfo.CUDA, info.ID())
		device, err := served.rt.Device(gpu)
		return device.Pinned, err
	default:
		device, err := served.rt.Device(info)
		return device.Memory, err
	}
}

// withPool is export for a body that needs a device's pool.
func withPool(device *C.char, body func(*pool.Pool) error) C.ortshim_status {
	return export(func() error {
		p, err := poolNamed(device)
		if err != nil {
			return err
		}
		return body(p)
	})
}

//export ortshim_go_allocator
func ortshim_go_allocator(info unsafe.Pointer, out **C.OrtAllocator) C.ortshim_status {
	return export(func() error {
		kind, err := served.lib.Describe(capi.MemoryInfo(info))
		if err != nil {
			return badArgument(err)
		}
		p, err := poolOf(kind)
		if err != nil {
			return err
		}
		allocator, err := served.lib.Allocator(p)
		if err == nil {
			*out = (*C.OrtAllocator)(unsafe.Pointer(allocator))
		}
		return err
	})
}

//export ortshim_go_alloc
func ortshim_go_alloc(device *C.char, size C.size_t, out *C.uintptr_t) C.ortshim_status {
	return withPool(device, func(p *pool.Pool) error {
		addr, err := p.Alloc(uint64(size))
		*out = C.uintptr_t(addr)
		return err
	})
}

//export ortshim_go_free
func ortshim_go_free(device *C.char, addr C.uintptr_t) C.ortshim_status {
	return withPool(device, func(p *pool.Pool) error { return p.Free(provider.Addr(addr)) })
}

//export ortshim_go_copy
func ortshim_go_copy(toDevice *C.char, to C.uintptr_t, fromDevice *C.char, from C.uintptr_t, size C.size_t) C.ortshim_status {
	return export(func() error {
		dst, dstDevice, err := borrow(toDevice, to, size)
		if err != nil {
			return err
		}
		defer dst.Close()
		src, srcDevice, err := borrow(fromDevice, from, size)
		if err != nil {
			return err
		}
		defer src.Close()
		return errors.Join(dst.CopyFrom(0, src, 0, int(size)), dstDevice.Synchronize(), srcDevice.Synchronize())
	})
}

func borrow(name *C.char, addr C.uintptr_t, size C.size_t) (b *tensor.Buffer, device tensor.Device, err error) {
	if device.Memory, err = poolNamed(name); err != nil {
		return nil, device, err
	}
	if b, err = tensor.Borrow(tensor.Foreign{Device: device, Addr: provider.Addr(addr), Size: int(size)}); err != nil {
		return nil, device, badArgument(err)
	}
	return b, device, nil
}

// counterOffsets gives the place in a pool.Stats of each field of an
// ortshim_stats, from in_use on.
var counterOffsets = [C.ORTSHIM_COUNTERS]uintptr{
	unsafe.Offsetof(pool.Stats{}.InUse),
	unsafe.Offsetof(pool.Stats{}.Peak),
	unsafe.Offsetof(pool.Stats{}.Weights),
	unsafe.Offsetof(pool.Stats{}.Committed),
	unsafe.Offsetof(pool.Stats{}.PeakCommitted),
	unsafe.Offsetof(pool.Stats{}.Allocs),
	unsafe.Offsetof(pool.Stats{}.Frees),
	unsafe.Offsetof(pool.Stats{}.Failures),
}

// This fails to compile if a pool.Stats outgrows the room that C gives it.
const _ = C.ORTSHIM_POOL_WORDS*8 - unsafe.Sizeof(pool.Stats{})

//export ortshim_go_stats
func ortshim_go_stats(device *C.char, words, limit *C.uint64_t) C.ortshim_status {
	return withPool(device, func(p *pool.Pool) error {
		*(*pool.Stats)(unsafe.Pointer(words)), *limit = p.Stats(), C.uint64_t(p.Settings().Limit)
		return nil
	})
}

//export ortshim_go_trim
func ortshim_go_trim(released *C.uint64_t) C.ortshim_status {
	return export(func() error {
		*released = C.uint64_t(served.rt.Trim())
		return nil
	})
}
