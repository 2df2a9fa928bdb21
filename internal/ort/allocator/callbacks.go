package allocator

// #include "allocator.h"
import "C"

import (
	"log/slog"
	"strconv"
	"unsafe"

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
// and otherwise fills in its message.
//
//export ortshim_allocator_refused
func ortshim_allocator_refused(c *C.ortshim_allocator, r *C.ortshim_refusal) C.uintptr_t {
	a, meter := allocatorAt(c), pool.Meter(r.meter)
	err := a.pool.CError(uintptr(r.status), uintptr(r.size), meter)
	if inLoop(a.lib, &r.stack) {
		block, failure := a.pool.Insist(uint64(r.size), meter)
		if err = failure; err == nil {
			return C.uintptr_t(block)
		}
	}
	message := unsafe.Slice((*byte)(unsafe.Pointer(&r.message)), len(r.message))
	copy(message[:len(message)-1], refusalText(err))
	return 0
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
	stats, limit := a.pool.Stats(), int64(a.pool.Settings().Limit)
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
