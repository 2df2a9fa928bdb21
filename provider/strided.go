package provider

import "github.com/ortshim/go-ortshim/internal/strided"

// MaxRank is the most axes that a [StridedCopy] has.
const MaxRank = strided.MaxRank

// A StridedCopier is a [Provider] that can do an N-dimensional copy in one
// call, usually with a kernel. With any other provider such a copy takes a call
// for each run, or passes through the host.
type StridedCopier interface {
	// CopyStrided copies within the provider's memory. Like Copy, it may be
	// queued until Synchronize. If the error wraps ErrUnsupported, nothing was
	// written and the caller copies another way.
	CopyStrided(StridedCopy) error
}

// A StridedCopy copies a run of Width bytes at every step of its nested axes.
//
// It arrives simplified. Rank is at least 1 and every N at least 2. Destination
// strides are positive and descending, and no byte is written twice. Source
// strides may be zero or negative. The sides do not overlap. Nothing is
// promised about alignment.
type StridedCopy struct {
	Dst, Src Addr // the first run
	Width    uint64
	Rank     int
	Axes     [MaxRank]Axis // outermost first
}

// An Axis is a loop of N steps, each of which advances the destination by Dst
// bytes and the source by Src.
type Axis struct{ N, Dst, Src int }
