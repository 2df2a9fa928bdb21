package heap

import (
	"fmt"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/internal/tlsf"
	"github.com/ortshim/go-ortshim/provider"
)

const (
	pageSize = provider.PageSize

	// MaxSize is the largest block.
	MaxSize = 4 << 40
)

// The zones.
const (
	smallZone = iota
	largeZone
	weightZone
	zones

	smallBelow = 256 << 10
)

// Config describes the device under a heap.
type Config struct {
	Pager  provider.Pager
	Paging provider.Paging
	Layout provider.Layout
	// Slabs says that Pager.Reserve returns backed memory, and that only it and
	// Unreserve may be called.
	Slabs bool
	// Fencer, if not nil, must be waited on between a block's free and its reuse.
	Fencer provider.Fencer
	// Deferring says that Pager and Fencer need the Go runtime, which a caller of
	// Enter may lack. A request that would call them then ends as Deferred.
	Deferring bool
}

// Settings are what may change while a heap is in use.
type Settings struct {
	Limit    uint64 // the most bytes to commit
	Window   uint64 // microseconds for which a page must be idle to go back
	OnCredit bool   // new pages are paid for from the credit that OpCredit adds
	Poison   bool   // overwrite blocks as they are handed out and freed, and check their padding
}

// Stats counts what a heap holds and has done. Package pool documents the
// fields.
type Stats struct {
	InUse, Peak, Weights, Committed, PeakCommitted, Largest uint64
	Allocs, Reserves, Frees, Failures, BadFrees, Overruns   uint64
	PagesTaken, PagesMoved, PagesReturned, Suspended        uint64
}

// A Level is what OpLevel reads, at one instant.
type Level struct{ Committed, Credit, InUse, Weights, Activity uint64 }

// A Heap is one device's pool of memory.
type Heap struct {
	stats    Stats
	settings Settings
	config   Config
	closed   bool
	credit   uint64 // bytes

	regions regionRef
	idle    uintptr // pages
	touched uintptr // pages that have been in use, summed over regions
	timer   timer

	meters   meterRef // that have had a number
	numbered uintptr

	recent   recent
	unfenced tlsf.List // blocks that are freed, but that the device may still use

	zones [zones]tlsf.Heap
}

// New returns an empty heap outside the Go heap. It is never unmapped, so that
// a late call finds it closed. The collector does not see config there: the
// caller keeps its interfaces alive.
func New(config Config, settings Settings) (*Heap, error) {
	addr, errno := vm.Map(unsafe.Sizeof(Heap{}))
	if errno != 0 {
		return nil, fmt.Errorf("map the pool's bookkeeping: %w (%w)", provider.ErrOutOfMemory, errno)
	}
	h := (*Heap)(vm.Pointer(addr))
	h.settings = settings
	// As bytes, because cgocheck2 cannot know that the pointers are kept alive.
	type configBytes = [unsafe.Sizeof(config)]byte
	*(*configBytes)(unsafe.Pointer(&h.config)) = *(*configBytes)(unsafe.Pointer(&config))
	return h, nil
}

// Level returns the heap's level.
func (h *Heap) Level() Level {
	s := &h.stats
	return Level{s.Committed, h.credit, s.InUse, s.Weights, s.Allocs + s.Frees}
}

// zone returns zone number i, with no bounds check.
func (h *Heap) zone(i uintptr) *tlsf.Heap {
	return (*tlsf.Heap)(unsafe.Add(unsafe.Pointer(&h.zones), i*unsafe.Sizeof(h.zones[0])))
}
