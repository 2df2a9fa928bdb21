// Package tlsf carves blocks from spans of addresses that it never touches, so
// they may be device memory. It uses two-level segregated fit: every operation
// takes constant time.
//
// Invariants:
//   - the live and free ranges of a span tile it exactly;
//   - no two free ranges are adjacent;
//   - a free range is in the bin for its size, and a live one is in the index
//     until it is retired;
//   - the record of the range that ends a span never changes, so it names the
//     span.
//
// The package is part of the allocator's core and keeps the rules stated in
// pool/internal/heap, which is why its links are integers. The caller
// serialises all use of a Heap.
package tlsf

import "github.com/ortshim/go-ortshim/internal/sys/vm"

// A Ref refers to a [Range]. Zero refers to none.
type Ref uintptr

// Get returns the range that r refers to.
func (r Ref) Get() *Range { return (*Range)(vm.Pointer(uintptr(r))) }

// A Range is a live block or the free space between blocks.
type Range struct {
	Addr, Size uintptr
	// Owner is what was given to [Heap.AddSpan].
	Owner uintptr
	// Tag is what was given to [Heap.Carve], while the range is live.
	Tag Tag

	below, above Ref     // neighbours in the span
	prev, next   Ref     // the bin when free; next also chains the index and the spares
	bin          uintptr // zero when live
}

// A Tag is what the caller wants to know again when a block is freed.
type Tag struct{ Account, Poisoned, Work uintptr }

// A Heap is a set of spans. The zero Heap is empty and ready for use.
type Heap struct {
	records records
	index   index
	bins    bins
}

// AddSpan adds free addresses. It returns the span's name, which is also its
// one free range, or zero if there is no memory for bookkeeping.
func (h *Heap) AddSpan(addr, size, owner uintptr) Ref {
	if h.index.buckets == 0 && !h.index.grow() {
		return 0
	}
	span := h.records.get()
	if span != 0 {
		*span.Get() = Range{Addr: addr, Size: size, Owner: owner}
		h.bins.insert(span)
	}
	return span
}

// Below returns the next range down in the span, or zero. A span's name is its highest.
func (r Ref) Below() Ref { return r.Get().below }

// Free reports whether the range is free, and so neither live nor retired.
func (r Ref) Free() bool { return r.Get().bin != 0 }

// Empty reports whether the span named r holds no block.
func (r Ref) Empty() bool { return r.Get().bin != 0 && r.Get().below == 0 }

// RemoveSpan forgets an empty span.
func (h *Heap) RemoveSpan(span Ref) {
	h.bins.remove(span)
	h.records.put(span)
}

// Fit returns a free range of at least size bytes, or zero. The range is
// within about 3% of the smallest that would do.
func (h *Heap) Fit(size uintptr) Ref { return h.bins.fit(size) }

// Carve makes a live block of the first size bytes of a free range. It fails
// only if there is no memory for bookkeeping.
func (h *Heap) Carve(free Ref, size uintptr, tag Tag) bool {
	block, f := free, free.Get()
	if f.Size == size {
		h.bins.remove(free)
	} else {
		if block = h.records.get(); block == 0 {
			return false
		}
		b := block.Get()
		b.Addr, b.Size, b.Owner, b.bin = f.Addr, size, f.Owner, 0
		b.below, b.above = f.below, free
		if f.below != 0 {
			f.below.Get().above = block
		}
		f.below = block
		f.Addr += size
		f.Size -= size
		h.bins.update(free)
	}
	h.Revive(block, tag)
	return true
}

// Revive makes a retired block live again.
func (h *Heap) Revive(block Ref, tag Tag) {
	block.Get().Tag = tag
	h.index.insert(block)
}

// Free frees the block that starts at addr. It returns the block's size and tag,
// and the free range that now contains it, or zeros if there is no such block.
func (h *Heap) Free(addr uintptr) (size uintptr, tag Tag, free Ref) {
	block := h.Retire(addr)
	if block == 0 {
		return 0, Tag{}, 0
	}
	size, tag = block.Get().Size, block.Get().Tag
	return size, tag, h.Merge(block)
}

// Retire is the first half of Free. It returns the block that starts at addr, or
// zero. The block cannot be freed again, but keeps its addresses.
func (h *Heap) Retire(addr uintptr) Ref { return h.index.remove(addr) }

// Merge is the second half of Free. It returns the free range that now contains
// a retired block.
func (h *Heap) Merge(block Ref) (free Ref) {
	b := block.Get()
	if b.below != 0 && b.below.Get().bin != 0 {
		h.bins.remove(b.below)
		h.absorbBelow(block)
	}
	if free = b.above; free != 0 && free.Get().bin != 0 {
		h.absorbBelow(free)
		h.bins.update(free)
		return free
	}
	h.bins.insert(block)
	return block
}

// absorbBelow extends a range over its lower neighbour. Merging always keeps
// the upper record, so a span keeps its name.
func (h *Heap) absorbBelow(upper Ref) {
	u := upper.Get()
	lower := u.below
	l := lower.Get()
	u.Addr = l.Addr
	u.Size += l.Size
	if u.below = l.below; u.below != 0 {
		u.below.Get().above = upper
	}
	h.records.put(lower)
}

// Dispose returns the bookkeeping memory of a heap that has no spans left.
func (h *Heap) Dispose() {
	h.records.dispose()
	h.index.dispose()
}
