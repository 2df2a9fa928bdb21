package heap

import "github.com/ortshim/go-ortshim/internal/tlsf"

func (h *Heap) free(addr uintptr, meter *Meter) Status {
	if addr == 0 {
		return OK
	}
	var (
		zone, size uintptr
		tag        tlsf.Tag
		free       tlsf.Ref
	)
	for ; ; zone++ {
		if zone == zones {
			return h.badFree(addr)
		}
		if size, tag, free = h.zone(zone).Free(addr); free != 0 {
			break
		}
	}

	status := StartTicks
	if tag.Guarded != 0 {
		if !intact(addr+tag.Guarded, addr+size) {
			h.stats.Overruns++
			status |= Overrun
		}
		fill(addr, size, freedPoison)
	}
	r := regionRef(free.Get().Owner).get()
	if first, end := r.ownPages(addr, size, free.Get()); first < end {
		h.vacate(r, first, end)
	}

	var weight uint64
	if zone == weightZone {
		weight = uint64(size)
	}
	h.stats.Frees++
	h.stats.InUse -= uint64(size)
	h.stats.Weights -= weight
	if account := AccountRef(tag.Account); account != 0 {
		account.get().InUse -= uint64(size)
		account.get().Weights -= weight
	}
	if meter != nil {
		meter.Held -= int64(size)
	}
	if h.closed {
		h.drain()
	}
	return status
}

func (h *Heap) badFree(addr uintptr) Status {
	h.stats.BadFrees++
	for ref := h.regions; ref != 0; ref = ref.get().next {
		if addr-ref.get().base < ref.get().size {
			return NotLive
		}
	}
	return Foreign
}
