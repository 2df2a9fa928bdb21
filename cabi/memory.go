//go:build linux

package main

// #include "bridge.h"
import "C"

import (
	"errors"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/engine"
	"github.com/ortshim/go-ortshim/internal/ort/allocator"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/tensor"
)

// give sets an output that may hold garbage, which Go's write barrier must not see.
func give[P any](out *P, address uintptr) { *(*uintptr)(unsafe.Pointer(out)) = address }

func poolNamed(device *C.const_char) (*pool.Pool, error) {
	info, err := memoryinfo.Parse(C.GoString(device))
	if err != nil {
		return nil, badArgument(err)
	}
	return poolOf(info)
}

func poolOf(info memoryinfo.Info) (*pool.Pool, error) {
	switch info.Kind() {
	case memoryinfo.CPU:
		return engine.Host, nil
	case memoryinfo.CUDAPinned:
		gpu, _ := memoryinfo.New(memoryinfo.CUDA, info.ID())
		device, err := engine.Device(gpu)
		return device.Pinned, err
	default:
		device, err := engine.Device(info)
		return device.Memory, err
	}
}

// withPool is withHandle for a body that needs a device's pool.
func withPool(shim *C.ortshim, device *C.const_char, body func(*pool.Pool) error, needs ...need) C.ortshim_status {
	return withHandle(shim, func(*capi.Library) error {
		p, err := poolNamed(device)
		if err != nil {
			return err
		}
		return body(p)
	}, append(needs, need{"device", device != nil})...)
}

//export ortshim_get_allocator
func ortshim_get_allocator(shim *C.ortshim, info *C.const_OrtMemoryInfo, out **C.OrtAllocator) C.ortshim_status {
	return withHandle(shim, func(lib *capi.Library) error {
		kind, err := lib.Describe(capi.MemoryInfo(unsafe.Pointer(info)))
		if err != nil {
			return badArgument(err)
		}
		p, err := poolOf(kind)
		if err != nil {
			return err
		}
		a, err := allocator.For(lib, p)
		if err == nil {
			give(out, uintptr(a.Pointer()))
		}
		return err
	}, need{"info", info != nil}, need{"out", out != nil})
}

//export ortshim_alloc
func ortshim_alloc(shim *C.ortshim, device *C.const_char, size C.size_t, out *unsafe.Pointer) C.ortshim_status {
	return withPool(shim, device, func(p *pool.Pool) error {
		addr, err := p.Alloc(uint64(size))
		if err == nil {
			give(out, uintptr(addr))
		}
		return err
	}, need{"out", out != nil})
}

//export ortshim_free
func ortshim_free(shim *C.ortshim, device *C.const_char, block unsafe.Pointer) C.ortshim_status {
	addr := provider.Addr(block)
	return withPool(shim, device, func(p *pool.Pool) error { return p.Free(addr) })
}

//export ortshim_copy
func ortshim_copy(shim *C.ortshim, toDevice *C.const_char, toBlock unsafe.Pointer, fromDevice *C.const_char, fromBlock *C.const_void, size C.size_t) C.ortshim_status {
	to, from := provider.Addr(toBlock), provider.Addr(unsafe.Pointer(fromBlock))
	return withHandle(shim, func(*capi.Library) error {
		if size == 0 {
			return nil
		}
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
	}, need{"to_device", toDevice != nil}, need{"from_device", fromDevice != nil}, need{"to", to != 0 || size == 0}, need{"from", from != 0 || size == 0})
}

func borrow(name *C.const_char, addr provider.Addr, size C.size_t) (b *tensor.Buffer, device tensor.Device, err error) {
	if device.Memory, err = poolNamed(name); err != nil {
		return nil, device, err
	}
	if b, err = tensor.Borrow(tensor.Foreign{Device: device, Addr: addr, Size: int(size)}); err != nil {
		return nil, device, badArgument(err)
	}
	return b, device, nil
}

//export ortshim_get_stats
func ortshim_get_stats(shim *C.ortshim, device *C.const_char, stats *C.ortshim_stats) C.ortshim_status {
	return withPool(shim, device, func(p *pool.Pool) error {
		if stats.size != C.sizeof_ortshim_stats {
			return statusError{C.ORTSHIM_ERROR_VERSION, errors.New("stats->size is unset, or from another version's header")}
		}
		type word = C.uint64_t
		s := p.Stats()
		*stats = C.ortshim_stats{
			size: stats.size, limit: word(p.Settings().Limit), in_use: word(s.InUse), peak: word(s.Peak), weights: word(s.Weights),
			committed: word(s.Committed), peak_committed: word(s.PeakCommitted),
			allocs: word(s.Allocs), frees: word(s.Frees), failures: word(s.Failures),
		}
		return nil
	}, need{"stats", stats != nil})
}

//export ortshim_trim
func ortshim_trim(shim *C.ortshim, released *C.uint64_t) C.ortshim_status {
	return withHandle(shim, func(*capi.Library) error {
		if bytes := engine.Trim(); released != nil {
			*released = C.uint64_t(bytes)
		}
		return nil
	})
}
