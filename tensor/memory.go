package tensor

import (
	"fmt"
	"log/slog"
	"runtime"
	"sync/atomic"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/internal/track"
	"github.com/ortshim/go-ortshim/memoryinfo"
)

// A memory is a place with a count of references. Only the count ever changes.
type memory struct {
	place
	label
	kind Kind
	// content stands in for the bytes of a type with no fixed size.
	content any

	refs    atomic.Int64
	release func() error // nil if there is nothing to give back, and so to count
	leak    runtime.Cleanup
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

// tracked returns the label with a record of the call that is making its memory,
// if one is wanted. Session names the session that it comes from, if any.
func (l label) tracked(session string) label {
	if track.Wanted(l.size) {
		l.made = track.Open(track.Item{Name: l.name, Session: session, Size: l.size, Device: l.info})
	}
	return l
}

// newMemory returns a memory with one reference, which the caller owns.
func newMemory(at place, l label, kind Kind, release func() error) *memory {
	m := &memory{place: at, label: l, kind: kind, release: release}
	m.refs.Store(1)
	if release != nil {
		m.leak = runtime.AddCleanup(m, reportLeak, m.label)
	}
	return m
}

func reportLeak(l label) {
	slog.Warn("ortshim: a tensor or buffer was never closed, so its memory is lost",
		"name", l.name, "bytes", l.size, "device", l.info, "made", l.made.Site())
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

// unref gives up a reference, and releases the memory with the last.
func (m *memory) unref() error {
	if m.release == nil || m.refs.Add(-1) != 0 {
		return nil
	}
	m.leak.Stop()
	m.made.Close()
	if err := m.release(); err != nil {
		return fmt.Errorf("release %s: %w", m.label, err)
	}
	return nil
}

// drop is unref for a call that happened to outlast Close: a failure to release
// is not that call's failure.
func (m *memory) drop() {
	if err := m.unref(); err != nil {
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
	if h.mem == nil || h.closed.Swap(true) {
		return nil
	}
	return h.mem.unref()
}
