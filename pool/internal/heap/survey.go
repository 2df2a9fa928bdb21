package heap

import "slices"

// These are not part of the core: they run under the lock, but on a goroutine.

// Extents returns addresses that hold all of the heap's pages.
func (h *Heap) Extents() (extents []Extent) {
	for ref := h.regions; ref != 0; ref = ref.get().next {
		extents = append(extents, Extent{ref.get().addr(0), uint64(ref.get().touched) * pageSize})
	}
	return extents
}

// Holding returns the size of the live blocks, other than weights, that hold any
// of some addresses, and the part of that which is charged to an account.
func (h *Heap) Holding(addrs []uintptr, account AccountRef) (all, charged uint64) {
	for ref := h.regions; ref != 0; ref = ref.get().next {
		if ref.get().zone == weightZone {
			continue
		}
		for b, free := range ref.get().span.Ranges {
			if free || !slices.ContainsFunc(addrs, func(addr uintptr) bool { return addr-b.Addr < b.Size }) {
				continue
			}
			if all += uint64(b.Size); AccountRef(b.Tag.Account) == account {
				charged += uint64(b.Size)
			}
		}
	}
	return all, charged
}

// Idle returns the bytes of the pages that no live block touches.
func (h *Heap) Idle() uint64 {
	h.forgetRecent()
	return uint64(h.idle) * pageSize
}
