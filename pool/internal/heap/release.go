package heap

// A tick holds the heap's lock, so it returns a few pages at a time and lets
// allocations in between.
const (
	tickPages = 16
	tickPause = 200 // microseconds
)

// timer is the state of automatic release.
type timer struct {
	lowWater uintptr // the fewest idle pages at any time in this window
	events   uint64  // Frees + Reserves as the window began
	weights  uint64  // Weights as the window began
	untidy   bool    // OpTidy came in this window
}

// tick ends a window of time, and returns how long to wait for the next tick.
//
// Idle pages are interchangeable, so the fewest that the window ever saw is
// how many it did not need. Those go back. Memory therefore follows the peak
// of recent work, and is returned between one and two windows after its last
// use. Ticks stop after a window in which nothing was freed.
func (h *Heap) tick() (wait uintptr, chores Status) {
	h.forgetRecent()
	h.fence()
	t := &h.timer
	quota := t.lowWater
	if !h.config.Slabs {
		quota = min(quota, tickPages)
	}
	if h.release(quota) > 0 && t.lowWater > 0 {
		return tickPause, OK
	}

	events := h.stats.Frees + h.stats.Reserves
	quiet := events == t.events && !t.untidy || h.closed
	// Loading a model leaves about its size in the C heap. ORT reserves weights
	// last, so even the tick that the first of them starts finds most of it.
	if quiet || t.untidy || h.stats.Weights != t.weights {
		chores = TrimMalloc
	}
	t.events, t.weights, t.untidy = events, h.stats.Weights, false
	if quiet {
		t.lowWater = 0
		return 0, chores
	}
	t.lowWater = h.idle
	return uintptr(h.settings.Window), chores
}

// trim returns all the memory that it can, and the number of pages.
func (h *Heap) trim() uintptr {
	h.forgetRecent()
	h.fence()
	return h.release(h.idle)
}

// release returns up to quota idle pages to the system, and any region that
// this leaves with nothing. It returns the number of pages.
func (h *Heap) release(quota uintptr) uintptr {
	before := h.idle
	for link := &h.regions; *link != 0; {
		r := link.get()
		left := quota - min(quota, before-h.idle)
		if h.config.Slabs {
			// Rounding to the nearest slab keeps light use from holding a large one.
			if r.backed <= 2*left && r.span.Empty() && h.dropRegion(link) {
				continue
			}
		} else {
			h.decommit(r, left)
			if r.backed == 0 && r.span.Empty() && h.dropRegion(link) {
				continue
			}
		}
		link = &r.next
	}
	return before - h.idle
}

// decommit returns up to quota of a region's idle pages, highest first.
func (h *Heap) decommit(r *region, quota uintptr) {
	for quota > 0 && r.findIdle() {
		first, end := r.idleEnd-1, r.idleEnd
		for first > 0 && end-first < quota && *r.state(first - 1) == idle {
			first--
		}
		if h.config.Pager.Decommit(r.addr(first), uint64(end-first)*pageSize) != nil {
			return
		}
		for page := first; page < end; page++ {
			*r.state(page) = absent
		}
		h.returnedIdle(r, end-first)
		quota -= end - first
	}
}

// drain returns all that a closed heap can, and its bookkeeping with the last
// region.
func (h *Heap) drain() {
	if h.trim(); h.regions == 0 {
		for zone := range uintptr(zones) {
			h.zone(zone).Dispose()
		}
	}
}
