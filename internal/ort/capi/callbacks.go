package capi

// #include "abi_core.h"
import "C"

import (
	"log/slog"
	"runtime/cgo"
	"strconv"
	"unsafe"

	"github.com/ortshim/go-ortshim/pool"
)

// These serve the allocator's rare calls, which need the Go runtime.

func allocatorOf(handle C.uintptr_t) *allocator { return cgo.Handle(handle).Value().(*allocator) }

// ortshim_learn_loops catches up where LearnLoops could not be called in time, as
// in a plugin, which ORT loads with its environment locked.
//
//export ortshim_learn_loops
func ortshim_learn_loops(handle C.uintptr_t) {
	// On another thread, since this one may be in a loop and ORT cannot nest them.
	learnt := make(chan error)
	go func() { learnt <- allocatorOf(handle).lib.LearnLoops() }()
	if err := <-learnt; err != nil {
		slog.Error("ortshim: a refusal inside a parallel loop is unsafe", "error", err)
	}
}

//export ortshim_refresh_limit
func ortshim_refresh_limit(handle C.uintptr_t) (raised bool) {
	return allocatorOf(handle).pool.RefreshLimit()
}

//export ortshim_explain_refusal
func ortshim_explain_refusal(handle, status, size, meter C.uintptr_t, out *C.char, capacity C.size_t) {
	err := allocatorOf(handle).pool.CError(uintptr(status), uintptr(size), pool.Meter(meter))
	message := unsafe.Slice((*byte)(unsafe.Pointer(out)), capacity)
	message[copy(message[:capacity-1], refusalText(err))] = 0
}

//export ortshim_report_bad_free
func ortshim_report_bad_free(handle, status, addr C.uintptr_t) {
	err := allocatorOf(handle).pool.CError(uintptr(status), uintptr(addr), 0)
	slog.Error("ortshim: ONNX Runtime or its caller misused a block", "error", err)
}

//export ortshim_allocator_stats
func ortshim_allocator_stats(handle C.uintptr_t, pairs *C.OrtKeyValuePairs) {
	a := allocatorOf(handle)
	stats, limit := a.pool.Stats(), int64(a.pool.Settings().Limit)
	if limit == 0 {
		limit = -1
	}
	for name, number := range map[string]int64{
		"Limit":              limit,
		"InUse":              int64(stats.InUse),
		"MaxInUse":           int64(stats.Peak),
		"TotalAllocated":     int64(stats.Committed),
		"MaxAllocSize":       int64(stats.Largest),
		"NumAllocs":          int64(stats.Allocs),
		"NumReserves":        int64(stats.Reserves),
		"NumArenaExtensions": int64(stats.PagesTaken),
		"NumArenaShrinkages": int64(stats.PagesReturned),
	} {
		key, value := C.CString(name), C.CString(strconv.FormatInt(number, 10))
		C.ortshim_AddKeyValuePair(a.lib.api, pairs, key, value)
		C.free(unsafe.Pointer(key))
		C.free(unsafe.Pointer(value))
	}
}
