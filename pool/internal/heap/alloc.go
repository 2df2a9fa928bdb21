package heap

import "github.com/ortshim/go-ortshim/internal/tlsf"

// A request is an allocation in progress.
type request struct {
	zone, size uintptr
	tag        tlsf.Tag
	short      uint64 // the credit that it needed
}

// alloc serves a request. Denied says that no more credit is to be had.
func (h *Heap) alloc(op Op, size uintptr, meter *Meter, denied bool) (addr uintptr, status Status) {
	if size == 0 {
		return 0, OK
	}
	s, align := &h.stats, uintptr(h.config.Layout.Align)
	padded := (size + uintptr(h.config.Layout.Pad) + align - 1) &^ (align - 1)
	zone, weight := uintptr(largeZone), uint64(0)
	if op == OpReserve {
		zone, weight = weightZone, uint64(padded)
	} else if padded < smallBelow {
		zone = smallZone
	}
	var tag tlsf.Tag
	if meter != nil {
		tag.Account, tag.Work = uintptr(meter.Account), h.number(meter)
	}
	if h.settings.Poison {
		tag.Poisoned = size
	}

	switch shelf := &h.recent.shelves[shelfOf(padded)]; {
	case h.closed:
		status = Closed
	case size > MaxSize:
		status = TooLarge
	case meter != nil && meter.Stopped:
		return 0, Stopped
	case !meter.fits(uint64(padded)):
		status = OverAccount
	case s.InUse+uint64(padded) > h.settings.Limit:
		status = OverLimit
	case zone != weightZone && shelf.has(padded):
		block := shelf.pop()
		h.zone(zone).Revive(block, tag)
		addr = block.Get().Addr
	default:
		q := request{zone: zone, size: padded, tag: tag}
		if addr, status = h.place(&q); status == OK {
			break
		}
		if h.config.Deferring {
			return 0, Deferred
		}
		if status != Short {
			addr, status = h.retry(&q)
		}
		if status == Short && !denied {
			return uintptr(q.short), Short
		}
	}
	if status != OK {
		s.Failures++
		return 0, status
	}

	s.Allocs++
	s.InUse += uint64(padded)
	s.Peak = max(s.Peak, s.InUse)
	s.Largest = max(s.Largest, uint64(size))
	if weight != 0 {
		s.Reserves++
		s.Weights += weight
		status = StartTicks
	}
	if meter != nil {
		meter.charge(uint64(padded), weight)
	}
	if h.settings.Poison {
		fill(addr, padded, freshPoison)
	}
	return addr, status
}

// retry places a block again, once idle pages and empty regions no longer hold
// whatever ran short.
func (h *Heap) retry(q *request) (addr uintptr, status Status) {
	h.trim()
	if addr, status = h.place(q); status != OK {
		h.trim()
	}
	return addr, status
}

// place carves a block and backs it. On failure no block is left.
func (h *Heap) place(q *request) (uintptr, Status) {
	if q.zone != smallZone {
		h.forgetRecent() // so that large blocks pack as tightly as if there were none
	}
	z := h.zone(q.zone)
	free := z.Fit(q.size)
	if free == 0 {
		if h.forgetRecent() {
			return h.place(q)
		}
		if h.config.Deferring {
			return 0, Deferred
		}
		if h.fence() { // waiting beats growing
			return h.place(q)
		}
		var status Status
		if free, status = h.addRegion(q); status != OK {
			return 0, status
		}
	}
	f := free.Get()
	addr, r := f.Addr, regionRef(f.Owner).get()
	first, end := r.ownPages(addr, q.size, f)
	if first < end && h.forgetRecent() {
		return h.place(q)
	}
	if first < end && h.stats.Committed+uint64(end-first-h.idle)*pageSize > h.settings.Limit {
		return 0, OverLimit
	}
	if !z.Carve(free, q.size, q.tag) {
		return 0, OutOfMemory
	}
	if first < end && !h.occupy(r, first, end) {
		if status := h.back(r, first, end, q); status != OK {
			z.Free(addr)
			h.vacate(r, first, end)
			return 0, status
		}
	}
	return addr, OK
}

// room returns how many more bytes may be committed now.
func (h *Heap) room() uint64 {
	room := h.settings.Limit - min(h.settings.Limit, h.stats.Committed)
	if h.settings.OnCredit {
		return min(room, h.credit)
	}
	return room
}

// afford says whether a request may commit size more bytes.
func (h *Heap) afford(q *request, size uint64) Status {
	switch {
	case size <= h.room():
		return OK
	case h.stats.Committed+size > h.settings.Limit:
		return OverLimit
	}
	q.short = size // all of it, since the credit that there is may be gone before more comes
	return Short
}
