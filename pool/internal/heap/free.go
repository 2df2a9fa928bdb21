package heap

import "github.com/ortshim/go-ortshim/internal/tlsf"

func (h *Heap) free(addr uintptr, meter *Meter) Status {
	if addr == 0 {
		return OK
	}
	var (
		zone  uintptr
		block tlsf.Ref
	)
	for ; ; zone++ {
		if zone == zones {
			return h.badFree(addr)
		}
		if block = h.zone(zone).Retire(addr); block != 0 {
			break
		}
	}
	b := block.Get()
	if meter != nil {
		meter.Held -= int64(b.Size)
	}

	status := StartTicks
	if b.Tag.Poisoned != 0 && !intact(addr+b.Tag.Poisoned, addr+b.Size) {
		h.stats.Overruns++
		status |= Overrun
	}
	if account := AccountRef(b.Tag.Account); zone == weightZone && account != 0 && account.get().Suspended != 0 {
		h.park(account.get(), block)
	} else if h.discharge(zone, b); h.config.Fencer != nil {
		h.unfenced.Push(block)
	} else if zone == weightZone || b.Tag.Poisoned != 0 {
		h.recycle(block)
	} else {
		h.shelve(block)
	}
	if h.closed {
		h.drain()
	}
	return status
}

// discharge takes a retired block out of the statistics.
func (h *Heap) discharge(zone uintptr, b *tlsf.Range) {
	size, weight := uint64(b.Size), uint64(0)
	if zone == weightZone {
		weight = size
	}
	h.stats.Frees++
	h.stats.InUse -= size
	h.stats.Weights -= weight
	if account := AccountRef(b.Tag.Account); account != 0 {
		account.get().InUse -= size
		account.get().Weights -= weight
	}
}

// recycle lets the addresses and pages of a retired block be used again.
func (h *Heap) recycle(block tlsf.Ref) {
	b := block.Get()
	addr, size, r := b.Addr, b.Size, regionRef(b.Owner).get()
	if b.Tag.Poisoned != 0 {
		fill(addr, size, freedPoison)
	}
	free := h.zone(r.zone).Merge(block)
	if first, end := r.ownPages(addr, size, free.Get()); first < end {
		h.vacate(r, first, end)
	}
}

// fence waits for the device and recycles the blocks that it might have been
// using. It reports whether there were any. If the wait fails they stay as they
// are, since the work may still run.
func (h *Heap) fence() bool {
	if h.unfenced.Empty() || h.config.Fencer.Fence() != nil {
		return false
	}
	for !h.unfenced.Empty() {
		h.recycle(h.unfenced.Pop())
	}
	return true
}

func (h *Heap) badFree(addr uintptr) Status {
	h.stats.BadFrees++
	if h.regionOf(addr) != 0 {
		return NotLive
	}
	return Foreign
}
