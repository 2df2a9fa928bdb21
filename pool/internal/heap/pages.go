package heap

type pageState uint8

const (
	absent pageState = iota
	busy
	idle
	away
)

// Until the heap holds this much, small blocks get sparse pages: a tiny model
// touches a corner of one page in each zone, and must stay tiny.
const sparseBelow = zones * pageSize

// occupy makes the idle pages of a new block busy, and reports whether none of
// its pages is absent.
func (h *Heap) occupy(r *region, first, end uintptr) bool {
	var found uintptr
	for page := first; page < end; page++ {
		if state := r.state(page); *state == idle {
			*state = busy
			found++
		}
	}
	h.lessIdle(found)
	return found == end-first
}

// vacate makes the busy pages of a freed block idle.
func (h *Heap) vacate(r *region, first, end uintptr) {
	for page := first; page < end; page++ {
		if state := r.state(page); *state == busy {
			*state = idle
			h.idle++
		} else if *state == away {
			*state = absent
		}
	}
	r.idleEnd = max(r.idleEnd, end)
}

func (h *Heap) lessIdle(pages uintptr) {
	h.idle -= pages
	h.timer.lowWater = min(h.timer.lowWater, h.idle)
}

// back makes the absent pages of a new block busy: with idle pages while they
// last, then with new ones.
func (h *Heap) back(r *region, page, end uintptr, q *request) Status {
	if h.config.Deferring {
		return Deferred
	}
	sparse := q.size < pageSize/2 && h.stats.Committed < sparseBelow
	for page < end {
		if *r.state(page) != absent || h.moveTo(r, page) {
			page++
			continue
		}
		stop := page + 1
		for stop < end && *r.state(stop) == absent {
			stop++
		}
		size := uint64(stop-page) * pageSize
		if status := h.afford(q, size); status != OK {
			return status
		}
		if h.config.Pager.Commit(r.addr(page), size, sparse) != nil {
			return OutOfMemory
		}
		h.took(r, page, stop)
		page = stop
	}
	return OK
}

// moveTo backs a page with an idle one, if it can.
func (h *Heap) moveTo(r *region, page uintptr) bool {
	if h.idle == 0 || uint64(h.touched)*pageSize >= h.config.Paging.MoveSpan {
		return false
	}
	donor := h.regions.get()
	for !donor.findIdle() {
		donor = donor.next.get()
	}
	if h.config.Pager.Move(r.addr(page), donor.addr(donor.idleEnd-1)) != nil {
		h.config.Paging.MoveSpan = 0 // an old kernel or a sandbox; it will not relent
		return false
	}
	*donor.state(donor.idleEnd - 1) = absent
	donor.backed--
	h.lessIdle(1)
	h.markBusy(r, page, page+1)
	h.stats.PagesMoved++
	return true
}

// findIdle lowers idleEnd to just past the highest idle page, if there is one.
// Blocks are carved from the bottom, so that page is the least likely to be
// wanted where it is.
func (r *region) findIdle() bool {
	for r.idleEnd > 0 && *r.state(r.idleEnd - 1) != idle {
		r.idleEnd--
	}
	return r.idleEnd > 0
}

func (h *Heap) markBusy(r *region, first, end uintptr) {
	for page := first; page < end; page++ {
		*r.state(page) = busy
	}
	r.backed += end - first
	if end > r.touched {
		h.touched += end - r.touched
		r.touched = end
	}
}

// took records pages that came from the system.
func (h *Heap) took(r *region, first, end uintptr) {
	h.markBusy(r, first, end)
	s := &h.stats
	s.PagesTaken += uint64(end - first)
	s.Committed += uint64(end-first) * pageSize
	h.credit -= min(h.credit, uint64(end-first)*pageSize)
	s.PeakCommitted = max(s.PeakCommitted, s.Committed)
}

// returnedIdle records idle pages that went back to the system.
func (h *Heap) returnedIdle(r *region, pages uintptr) {
	h.idle -= pages
	h.timer.lowWater -= min(h.timer.lowWater, pages)
	h.returned(r, pages)
}

func (h *Heap) returned(r *region, pages uintptr) {
	r.backed -= pages
	h.stats.PagesReturned += uint64(pages)
	h.stats.Committed -= uint64(pages) * pageSize
}
