package tensor

import (
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/internal/track"
	"github.com/ortshim/go-ortshim/memoryinfo"
)

// A block is a place, and what to do when it is no longer needed.
type block struct {
	place
	label
	kind Kind
	// content takes the place of the bytes of a type with no fixed size.
	content any
	release func() error // nil if there is nothing to give back, and so to count
}

// A memory is a block with a count of references.
type memory struct {
	block // never changes
	refs  atomic.Int64
	watch *watch // until the last reference goes
}

// adopt makes m the memory of b, with one reference, which the caller owns.
func (m *memory) adopt(b block) *memory {
	m.block = b
	if b.release != nil {
		m.watch = startWatch(&m.label)
		m.refs.Store(1)
	}
	return m
}

// A label describes a memory without keeping it reachable.
type label struct {
	name string
	size int
	info memoryinfo.Info
	made *track.Record // nil unless tracked
}

func (l label) String() string {
	if l.name == "" {
		return fmt.Sprintf("%s on %s", bytesize.Format(uint64(l.size)), l.info)
	}
	return fmt.Sprintf("%q (%s on %s)", l.name, bytesize.Format(uint64(l.size)), l.info)
}

// track records the call that is making the memory, if that is wanted. Session
// names the session that it comes from, if any.
func (l *label) track(session string) {
	if track.Wanted(l.size) {
		l.made = track.Open(track.Item{Name: l.name, Session: session, Size: l.size, Device: l.info})
	}
}

// ref takes a reference, unless the last one has gone.
func (m *memory) ref() bool {
	if m.release == nil {
		return true
	}
	for {
		n := m.refs.Load()
		if n == 0 || m.refs.CompareAndSwap(n, n+1) {
			return n != 0
		}
	}
}

// free releases a memory whose last reference has gone.
func (m *memory) free() error {
	m.watch.stop()
	m.watch = nil
	m.made.Close()
	if err := m.release(); err != nil {
		return fmt.Errorf("release %s: %w", m.label, err)
	}
	return nil
}

// drop gives up the reference of a call, which may have outlasted Close.
func (m *memory) drop() {
	if m.release != nil && m.refs.Add(-1) == 0 {
		m.freeLate()
	}
}

// freeLate is free for such a call: a failure to release is not its failure.
func (m *memory) freeLate() {
	if err := m.free(); err != nil {
		slog.Warn("ortshim: memory was not released", "error", err)
	}
}

// A handle is the reference that a Buffer or Tensor holds until it is closed.
type handle struct {
	mem    *memory
	closed atomic.Bool
}

// hold takes another reference, which the caller must drop. A Close that races
// with it either comes first, or leaves the memory alive until then.
func (h *handle) hold() bool { return h.mem != nil && !h.closed.Load() && h.mem.ref() }

// errClosed returns [ErrClosed], with where the memory was made if that is known.
func (m *memory) errClosed() error {
	if m == nil || m.made == nil {
		return ErrClosed
	}
	return fmt.Errorf("%w (it was made at %s)", ErrClosed, m.made.Site())
}

func (h *handle) close() error {
	if h.mem == nil || h.closed.Swap(true) || h.mem.release == nil || h.mem.refs.Add(-1) != 0 {
		return nil
	}
	return h.mem.free()
}
