package budget

import (
	"fmt"
	"slices"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/internal/span"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/memoryinfo"
)

// cHeap is what the process has been granted of the C heap. Frees there are not seen,
// and need not be: the cgroup counts them.
type cHeap struct {
	credit  int64
	pending int64   // granted, for blocks that have no address yet
	blocks  []block // that may not have been written
}

type block struct {
	span.Span
	owner *Run // nil for ORT's own threads, which serve any
}

// Malloc is asked before a thread takes a block from the C heap, and fails if a cgroup
// has no room for it. Otherwise Place must follow. The run is the thread's, or nil.
func (s *Shared) Malloc(r *Run, size int64) error {
	size = min(size, unlimited)
	if err := s.spend(size); err != nil {
		err = fmt.Errorf("allocate %s in the C heap: %w", bytesize.Format(uint64(size)), err)
		if r != nil {
			r.Refused(nil, size, err)
		}
		return err
	}
	if r != nil {
		r.scratch.Add(size)
		r.mallocs = true
	}
	return nil
}

func (s *Shared) spend(size int64) error {
	h := &s.grants.heap
	take := func(granted int64) { h.credit, h.pending = h.credit+granted-size, h.pending+size }
	s.mu.Lock()
	// A block is best looked at early: once freed and trimmed, it seems unwritten again.
	if last := len(h.blocks) - 1; last >= 0 && h.blocks[last].unwritten() == 0 {
		h.blocks = h.blocks[:last]
	}
	covered := h.credit >= size
	if covered {
		take(0)
	}
	s.mu.Unlock()
	if covered {
		return nil
	}
	return s.claim(size, false, take)
}

// Place is told where the block is, or zero if the C heap had none.
func (s *Shared) Place(r *Run, addr uintptr, size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := &s.grants.heap
	if h.pending -= min(size, unlimited); addr != 0 {
		at := span.Of(memoryinfo.Host, addr, int(size))
		h.blocks = append(slices.DeleteFunc(h.blocks, func(freed block) bool { return freed.Overlaps(at) }), block{at, r})
	}
}

// forget is for work that has ended, and so has written all that it will.
func (h *cHeap) forget(owner *Run) {
	h.blocks = slices.DeleteFunc(h.blocks, func(b block) bool { return b.owner == owner })
}

func (h *cHeap) unwritten() int64 {
	bytes := h.credit + h.pending
	h.blocks = slices.DeleteFunc(h.blocks, func(b block) bool {
		unwritten := b.unwritten()
		bytes += unwritten
		return unwritten == 0
	})
	return bytes
}

func (b block) unwritten() int64 {
	resident, errno := vm.Resident(b.Start, uint64(b.Size()))
	if errno != 0 { // it has been freed
		return 0
	}
	return max(b.Size()-int64(resident), 0)
}
