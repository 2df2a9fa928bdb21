package neuron

import "sync/atomic"

// holders counts who needs one of libnrt's objects. The zero value counts one:
// its creator.
type holders struct{ others atomic.Int64 }

// hold adds a holder, unless the last has let go.
func (h *holders) hold() bool {
	for {
		n := h.others.Load()
		if n < 0 || h.others.CompareAndSwap(n, n+1) {
			return n >= 0
		}
	}
}

// letGo removes a holder, and reports whether that was the last.
func (h *holders) letGo() bool { return h.others.Add(-1) < 0 }
