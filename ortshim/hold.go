package ortshim

import (
	"cmp"
	"slices"
	"sort"

	"github.com/ortshim/go-ortshim/internal/span"
	"github.com/ortshim/go-ortshim/tensor"
)

// A hold is a tensor's memory while ORT may use it.
type hold struct {
	lease tensor.Lease
	span.Span
	output *Port   // that ORT writes here, or nil for an input
	reach  uintptr // the highest end of this hold and those before it
}

// holds is all the memory that an attempt gives ORT.
type holds []hold

// So few holds are quicker to search than to sort.
const fewHolds = 32

// arrange must come between the last hold and the first search.
func (hs holds) arrange() {
	if len(hs) > fewHolds {
		hs.sort()
	}
}

func (hs holds) sort() {
	slices.SortFunc(hs, func(a, b hold) int { return cmp.Compare(a.Start, b.Start) })
	var reach uintptr
	for i := range hs {
		reach = max(reach, hs[i].End)
		hs[i].reach = reach
	}
}

// overlapping returns a hold, other than except, that has any byte of a, or nil.
func (hs holds) overlapping(a span.Span, except *hold) *hold {
	if len(hs) > fewHolds {
		hs = hs.near(a)
	}
	for i := range hs {
		if h := &hs[i]; h != except && a.Overlaps(h.Span) {
			return h
		}
	}
	return nil
}

// near narrows sorted holds to those that may overlap a.
func (hs holds) near(a span.Span) holds {
	end := sort.Search(len(hs), func(i int) bool { return hs[i].Start >= a.End })
	first := sort.Search(end, func(i int) bool { return hs[i].reach > a.Start })
	return hs[first:end]
}
