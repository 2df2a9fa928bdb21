package heap

import (
	"math/bits"

	"github.com/ortshim/go-ortshim/internal/tlsf"
)

const (
	shelfBits  = 9
	shelves    = 1 << shelfBits
	shelfDepth = 16
	groupSize  = shelves / 64
)

// recent holds blocks that are retired but not yet merged, on a shelf for each
// size. A model asks for the same sizes again and again, and handing such a
// block back spares both the merge and the carving.
//
// The blocks keep their pages busy, so they are all recycled before any other
// page is made busy, and at each tick. They never cost memory.
type recent struct {
	used    uint64 // a bit for each group of shelves that may hold a block
	shelves [shelves]shelf
}

// A shelf holds blocks of one size.
type shelf struct {
	size, count uintptr
	blocks      tlsf.List
}

func shelfOf(size uintptr) uintptr {
	const golden = 0x9E3779B97F4A7C15
	return size * golden >> (64 - shelfBits)
}

func (s *shelf) has(size uintptr) bool { return s.size == size && s.count != 0 }

func (s *shelf) pop() tlsf.Ref {
	s.count--
	return s.blocks.Pop()
}

// shelve keeps a retired block if there is room, and otherwise recycles it.
func (h *Heap) shelve(block tlsf.Ref) {
	size := block.Get().Size
	i := shelfOf(size)
	s := &h.recent.shelves[i]
	if s.count == shelfDepth || s.count != 0 && s.size != size {
		h.recycle(block)
		return
	}
	s.blocks.Push(block)
	s.size, s.count = size, s.count+1
	h.recent.used |= 1 << (i / groupSize)
}

// forgetRecent recycles the recent blocks, and reports whether there were any.
func (h *Heap) forgetRecent() (some bool) {
	for r := &h.recent; r.used != 0; r.used &= r.used - 1 {
		first := uint(bits.TrailingZeros64(r.used)) * groupSize
		for i := first; i < first+groupSize; i++ {
			for s := &r.shelves[i%shelves]; s.count != 0; some = true {
				h.recycle(s.pop())
			}
		}
	}
	return some
}
