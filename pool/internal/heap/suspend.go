package heap

import (
	"github.com/ortshim/go-ortshim/internal/tlsf"
	"github.com/ortshim/go-ortshim/provider"
)

// An account's weights can give up their pages and keep their addresses. Only
// pages that its blocks cover wholly take part, so no other block can ever land
// on one that is away. To keep that so, a weight that is freed meanwhile is
// parked until the last one has gone.
//
// The exported methods here are not part of the core: they run under the lock,
// but on a goroutine.

// An Extent is a run of whole pages.
type Extent struct {
	Addr provider.Addr
	Size uint64
}

// Evictable returns the pages that hold nothing but an account's weights.
func (h *Heap) Evictable(account AccountRef) (extents []Extent) {
	for ref := h.regions; ref != 0; ref = ref.get().next {
		r := ref.get()
		if r.zone != weightZone {
			continue
		}
		low, high := r.size, r.size // the account's blocks cover these offsets
		flush := func() {
			if first, end := (low+pageSize-1)/pageSize, high/pageSize; first < end {
				extents = append(extents, Extent{r.addr(first), uint64(end-first) * pageSize})
			}
		}
		for b, free := range r.span.Ranges {
			if free || AccountRef(b.Tag.Account) != account {
				flush()
				high = b.Addr - r.base
			}
			low = b.Addr - r.base
		}
		flush()
	}
	return extents
}

// Evict returns the memory of an extent that Evictable gave to the device.
func (h *Heap) Evict(account AccountRef, e Extent) error {
	if err := h.config.Pager.Decommit(e.Addr, e.Size); err != nil {
		return err
	}
	r, first, end := h.pagesOf(e)
	for page := first; page < end; page++ {
		*r.state(page) = away
	}
	h.returned(r, end-first)
	h.setSuspended(account.get(), account.get().Suspended+e.Size)
	return nil
}

// Restore backs an evicted extent with uninitialised memory.
func (h *Heap) Restore(account AccountRef, e Extent) Status {
	commit := func() Status {
		switch {
		case h.closed:
			return Closed
		case h.stats.Committed+e.Size > h.settings.Limit:
			return OverLimit
		case h.config.Pager.Commit(e.Addr, e.Size, false) != nil:
			return OutOfMemory
		}
		return OK
	}
	status := commit()
	if status != OK && h.trim() > 0 {
		status = commit()
	}
	if status != OK {
		return status
	}
	h.took(h.pagesOf(e))
	h.setSuspended(account.get(), account.get().Suspended-e.Size)
	h.stats.Peak = max(h.stats.Peak, h.stats.InUse)
	return OK
}

func (h *Heap) pagesOf(e Extent) (r *region, first, end uintptr) {
	r = h.regionOf(uintptr(e.Addr)).get()
	first = (uintptr(e.Addr) - r.base) / pageSize
	return r, first, first + uintptr(e.Size)/pageSize
}

// setSuspended moves bytes between the heap's InUse and its Suspended.
func (h *Heap) setSuspended(a *Account, bytes uint64) {
	more := bytes - a.Suspended // may wrap, which the sums undo
	a.Suspended = bytes
	h.stats.Suspended += more
	h.stats.InUse -= more
	h.stats.Weights -= more
}

func (h *Heap) park(a *Account, block tlsf.Ref) {
	a.parked.Push(block)
	if a.parkedBytes += uint64(block.Get().Size); a.parkedBytes < a.Weights {
		return
	}
	h.setSuspended(a, 0)
	for a.parkedBytes = 0; !a.parked.Empty(); {
		block = a.parked.Pop()
		h.discharge(weightZone, block.Get())
		h.recycle(block)
	}
}
