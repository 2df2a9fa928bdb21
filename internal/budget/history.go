package budget

import (
	"math"
	"sync/atomic"
)

// Sizes within about a quarter of each other share a class.
const (
	classesPerDoubling = 4
	classes            = 64 * classesPerDoubling
)

// A history estimates how much memory work will need from the size of its
// input, by what earlier work of like size took. An estimate that is too low
// costs a second attempt, and one that is too high costs concurrency; neither
// is unsafe. The zero history is empty, and it is safe for concurrent use.
type history struct {
	// Each class holds the bits of a float32: its peak per byte of input.
	ratios [classes]atomic.Uint32
}

// classOf takes the exponent and the top two bits of a size as a float.
func classOf(size float32) int { return int(math.Float32bits(size)>>21) - 127*classesPerDoubling }

// record notes that work on size bytes held peak bytes at most.
func (h *history) record(size, peak int64) {
	s := float32(max(size, 1))
	slot := &h.ratios[classOf(s)]
	// One size covers many shapes, so the largest counts. It fades, so that a
	// freak does not count for ever. A lost update is harmless.
	const fade = 0.99
	last := math.Float32frombits(slot.Load())
	if ratio := float32(max(peak, 1)) / s; ratio != last {
		slot.Store(math.Float32bits(max(ratio, last*fade)))
	}
}

// estimate returns the likely peak of work on size bytes, in proportion to the
// nearest size on record. With none, it is zero: work is refused memory rather
// than harmed by optimism.
func (h *history) estimate(size int64) int64 {
	s := float32(max(size, 1))
	class := classOf(s)
	for distance := range classes {
		for _, near := range [2]int{class + distance, class - distance} {
			if near < 0 || near >= classes {
				continue
			}
			if ratio := h.ratios[near].Load(); ratio != 0 {
				return int64(min(math.Float32frombits(ratio)*s, 1<<52))
			}
		}
	}
	return 0
}
