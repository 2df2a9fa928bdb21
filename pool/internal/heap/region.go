package heap

import (
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/internal/tlsf"
	"github.com/ortshim/go-ortshim/provider"
)

// A region is one reservation or slab. The state of each of its pages follows
// it in memory.
type region struct {
	base, size uintptr
	idleEnd    uintptr // no page from here on is idle
	touched    uintptr // no page from here on has been backed
	backed     uintptr // busy and idle pages
	zone       uintptr
	span       tlsf.Ref
	next       regionRef
}

type regionRef uintptr

func (ref regionRef) get() *region { return (*region)(vm.Pointer(uintptr(ref))) }

func recordSize(regionSize uintptr) uintptr { return unsafe.Sizeof(region{}) + regionSize/pageSize }

func (r *region) state(page uintptr) *pageState {
	return (*pageState)(vm.Pointer(uintptr(unsafe.Pointer(r)) + unsafe.Sizeof(*r) + page))
}

func (r *region) addr(page uintptr) provider.Addr { return provider.Addr(r.base + page*pageSize) }

// regionOf returns the region that holds addr, or zero.
func (h *Heap) regionOf(addr uintptr) regionRef {
	ref := h.regions
	for ref != 0 && addr-ref.get().base >= ref.get().size {
		ref = ref.get().next
	}
	return ref
}

// ownPages returns the pages that a block shares with no other. Free is the
// range that contains the block when it is free; since free ranges are never
// adjacent, a page has no other block exactly when it lies wholly inside that.
func (r *region) ownPages(addr, size uintptr, free *tlsf.Range) (first, end uintptr) {
	block, around := addr-r.base, free.Addr-r.base
	first = max(block, around+pageSize-1) / pageSize
	end = min(block+size+pageSize-1, around+free.Size) / pageSize
	return first, end
}

// addRegion gives a request's zone room for it, and returns the new free range.
func (h *Heap) addRegion(q *request) (tlsf.Ref, Status) {
	need := (q.size + pageSize - 1) &^ (pageSize - 1)
	want := uintptr(h.config.Paging.Span)
	if h.config.Slabs {
		// A slab is paid for at once, so slabs start small and grow with the heap.
		if status := h.afford(q, uint64(need)); status != OK {
			return 0, status
		}
		want = min(want, uintptr(h.room()), uintptr(h.stats.Committed)/8) &^ (pageSize - 1)
	}
	for size := max(need, want); ; size = need {
		if base, err := h.config.Pager.Reserve(uint64(size)); err == nil {
			return h.adopt(q.zone, uintptr(base), size)
		}
		if size == need {
			return 0, OutOfMemory
		}
	}
}

// adopt makes a region of a new reservation, or gives it back.
func (h *Heap) adopt(zone, base, size uintptr) (tlsf.Ref, Status) {
	if record, errno := vm.Map(recordSize(size)); errno == 0 {
		r := regionRef(record).get()
		if r.span = h.zone(zone).AddSpan(base, size, record); r.span != 0 {
			r.base, r.size, r.zone = base, size, zone
			r.next, h.regions = h.regions, regionRef(record)
			if h.config.Slabs {
				h.took(r, 0, size/pageSize)
				h.vacate(r, 0, size/pageSize)
			}
			return r.span, OK
		}
		_ = vm.Unmap(record, recordSize(size))
	}
	_ = h.config.Pager.Unreserve(provider.Addr(base), uint64(size))
	return 0, OutOfMemory
}

// dropRegion gives an empty region back and takes it off the list at link.
func (h *Heap) dropRegion(link *regionRef) bool {
	ref := *link
	r := ref.get()
	if h.config.Pager.Unreserve(r.addr(0), uint64(r.size)) != nil {
		return false
	}
	h.returnedIdle(r, r.backed)
	h.touched -= r.touched
	h.zone(r.zone).RemoveSpan(r.span)
	*link = r.next
	_ = vm.Unmap(uintptr(ref), recordSize(r.size))
	return true
}
