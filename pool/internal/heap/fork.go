package heap

import (
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/internal/tlsf"
)

// A forked child has only the thread that forked. Other threads' work never ends there,
// so nothing would free its blocks. Worse, for as long as the child holds a page, the
// parent's next write to it makes a copy that nobody has asked for.

type meterRef uintptr

func (ref meterRef) get() *Meter { return (*Meter)(vm.Pointer(uintptr(ref))) }

// number returns what to tag a block of the meter's work with.
func (h *Heap) number(m *Meter) uintptr {
	if m.Thread != 0 && m.Number == 0 {
		h.numbered++
		m.Number = h.numbered
		if !m.listed {
			m.listed, m.next, h.meters = true, h.meters, meterRef(unsafe.Pointer(m))
		}
	}
	return m.Number
}

// Forget must come before a meter is freed. It runs under the lock, on a goroutine.
func (h *Heap) Forget(m *Meter) {
	for link := &h.meters; m.listed; link = &link.get().next {
		if link.get() == m {
			*link, m.listed = m.next, false
			return
		}
	}
}

// forked lets go of all that a child cannot use.
func (h *Heap) forked(thread uintptr) {
	h.forgetRecent() // so that every block is live
	for ref := h.meters; ref != 0; ref = ref.get().next {
		if m := ref.get(); m.Number != 0 && m.Thread != 0 && m.Thread != thread {
			h.abandon(m.Number)
			m.Number = 0
		}
	}
	h.trim()
	h.credit = 0
}

func (h *Heap) abandon(work uintptr) {
	var blocks tlsf.List // merging them at once would disturb the walk
	for ref := h.regions; ref != 0; ref = ref.get().next {
		r := ref.get()
		for block := r.span; block != 0 && r.zone != weightZone; block = block.Below() {
			if b := block.Get(); !block.Free() && b.Tag.Work == work {
				blocks.Push(h.zone(r.zone).Retire(b.Addr))
				h.discharge(r.zone, b)
			}
		}
	}
	for !blocks.Empty() {
		h.recycle(blocks.Pop())
	}
}
