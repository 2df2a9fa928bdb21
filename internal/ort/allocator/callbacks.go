package allocator

// #include "allocator.h"
import "C"

import (
	"errors"
	"log/slog"
	"math"
	"strconv"
	"unsafe"

	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

// These serve the allocator's rare calls, which need the Go runtime.

// allocatorAt returns nil for a device's allocator in a forked child.
func allocatorAt(c *C.ortshim_allocator) *Allocator {
	found, _ := byAddress.Load(c)
	a, _ := found.(*Allocator)
	return a
}

// ortshim_allocator_refused returns a block if the refusal cannot safely be thrown,
// and otherwise prepares the throw.
//
//export ortshim_allocator_refused
func ortshim_allocator_refused(c *C.ortshim_allocator, r *C.ortshim_refusal, op, size, meter, status C.uintptr_t) C.uintptr_t {
	a, work, hopeful := allocatorAt(c), currentWork(), false
	err := a.pool.CError(uintptr(status), uintptr(size), pool.Meter(meter))
	if work != nil {
		if !errors.Is(err, pool.ErrStopped) {
			work.Refused(a.pool, int64(min(size, math.MaxInt64)), err)
		}
		hopeful, err = work.Refusal()
	}
	at := placeOf(a.lib, &r.stack)
	// The one loop that reserves weights, which prepacks them, catches what each turn throws.
	if !at.safe && op != c.reserve && size <= pool.MaxSize {
		if block := a.serve(uint64(size)); block != 0 {
			if work != nil {
				work.Stop()
			}
			return C.uintptr_t(block)
		}
	}
	throw(r, a.lib, at, hopeful, err)
	return 0
}

// serve finds a block for a request that has been refused, or returns zero.
func (a *Allocator) serve(size uint64) uintptr {
	// Only the session's own limit may have been in the way.
	block, err := a.pool.Alloc(size)
	if source := a.pool.Provider(); err != nil && source.Info() == memoryinfo.Host {
		return spill(size + source.Layout().Pad)
	}
	return uintptr(block)
}

//export ortshim_allocator_misused
func ortshim_allocator_misused(c *C.ortshim_allocator, status, addr C.uintptr_t) {
	err := allocatorAt(c).pool.CError(uintptr(status), uintptr(addr), 0)
	slog.Error("ortshim: ONNX Runtime or its caller misused a block", "error", err)
}

//export ortshim_allocator_stats
func ortshim_allocator_stats(c *C.ortshim_allocator, pairs *C.OrtKeyValuePairs) {
	a := allocatorAt(c)
	if a == nil {
		return
	}
	stats, limit := a.pool.Stats(), int64(a.pool.Limit())
	if limit == 0 {
		limit = -1
	}
	for name, number := range map[string]int64{
		"Limit":              limit,
		"InUse":              int64(stats.InUse),
		"RequestedInUse":     int64(stats.InUse),
		"MaxInUse":           int64(stats.Peak),
		"TotalAllocated":     int64(stats.Committed),
		"MaxAllocSize":       int64(stats.Largest),
		"NumAllocs":          int64(stats.Allocs),
		"NumReserves":        int64(stats.Reserves),
		"NumArenaExtensions": int64(stats.PagesTaken),
		"NumArenaShrinkages": int64(stats.PagesReturned),
	} {
		key, value := C.CString(name), C.CString(strconv.FormatInt(number, 10))
		C.ortshim_AddKeyValuePair(c.api, pairs, key, value)
		C.free(unsafe.Pointer(key))
		C.free(unsafe.Pointer(value))
	}
}
