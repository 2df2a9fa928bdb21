package heap

import "github.com/ortshim/go-ortshim/internal/vm"

// Poison for new blocks is a NaN in every floating-point type, so that a read
// of one spreads to the outputs.
const (
	FreshPoison = 0xFFFFFFFFFFFFFFFF
	FreedPoison = 0xDBDBDBDBDBDBDBDB
)

func (h *Heap) alloc(size uintptr, weight bool) (addr uintptr, status Status) {
	if size == 0 {
		return 0, OK
	}
	s, align := &h.stats, uintptr(h.config.Layout.Align)
	padded := (size + uintptr(h.config.Layout.Pad) + align - 1) &^ (align - 1)
	zone := uintptr(largeZone)
	if weight {
		zone = weightZone
	} else if size < smallBelow {
		zone = smallZone
	}

	switch {
	case h.closed:
		status = Closed
	case size > MaxSize:
		status = TooLarge
	case s.InUse+uint64(padded) > h.settings.Limit:
		status = OverLimit
	default:
		if addr, status = h.place(zone, padded); status != OK {
			// What ran short may be held by idle pages or empty regions.
			h.release(h.idle)
			if addr, status = h.place(zone, padded); status != OK {
				h.release(h.idle)
			}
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
	if weight {
		s.Reserves++
		s.Weights += uint64(padded)
		status = StartTicks
	}
	if h.settings.Poison {
		fill(addr, padded, FreshPoison)
	}
	return addr, status
}

// place carves a block from a zone and backs it. On failure no block is left.
func (h *Heap) place(zone, size uintptr) (uintptr, Status) {
	z := h.zone(zone)
	free := z.Fit(size)
	if free == 0 {
		var status Status
		if free, status = h.addRegion(zone, size); status != OK {
			return 0, status
		}
	}
	f := free.Get()
	addr, r := f.Addr, regionRef(f.Owner).get()
	first, end := r.ownPages(addr, size, f)
	if !z.Carve(free, size) {
		return 0, OutOfMemory
	}
	if first < end && !h.occupy(r, first, end) {
		if status := h.back(r, first, end, size); status != OK {
			z.Free(addr)
			h.vacate(r, first, end)
			return 0, status
		}
	}
	return addr, OK
}

func (h *Heap) free(addr uintptr) Status {
	if addr == 0 {
		return OK
	}
	for zone := range uintptr(zones) {
		size, free := h.zone(zone).Free(addr)
		if free == 0 {
			continue
		}
		if h.settings.Poison {
			fill(addr, size, FreedPoison)
		}
		r := regionRef(free.Get().Owner).get()
		if first, end := r.ownPages(addr, size, free.Get()); first < end {
			h.vacate(r, first, end)
		}
		h.stats.Frees++
		h.stats.InUse -= uint64(size)
		if zone == weightZone {
			h.stats.Weights -= uint64(size)
		}
		if h.closed {
			h.drain()
			return OK
		}
		return StartTicks
	}

	h.stats.BadFrees++
	for ref := h.regions; ref != 0; ref = ref.get().next {
		if addr-ref.get().base < ref.get().size {
			return NotLive
		}
	}
	return Foreign
}

func fill(addr, size uintptr, pattern uint64) {
	for end := addr + size; addr < end; addr += 8 {
		*(*uint64)(vm.Pointer(addr)) = pattern
	}
}
