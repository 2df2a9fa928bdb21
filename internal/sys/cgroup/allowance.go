package cgroup

import (
	"errors"
	"math"
)

// An Allowance works out how much of some groups one user of them may hold. It is not
// safe for concurrent use.
type Allowance struct {
	groups []Group
	// By group, as last read. They stand if a read fails.
	limits, others []uint64
}

// NewAllowance returns the allowance of a user who holds nothing yet.
func NewAllowance(groups []Group) *Allowance {
	return &Allowance{groups, make([]uint64, len(groups)), make([]uint64, len(groups))}
}

// Bytes returns how many bytes the user may hold in all: the least that any group
// leaves once its other users are counted, less a margin for them to grow. It is
// never zero.
//
// The user holds own bytes now. The kernel charges for memory only once it is
// written, and up to unwritten of them may not have been.
func (a *Allowance) Bytes(own, unwritten uint64) uint64 {
	allowance := uint64(math.MaxInt64)
	for i, g := range a.groups {
		if limit, used, err := g.read(); err == nil {
			// The others hold between these. Take the value nearest to the last.
			least, most := used-min(used, own), used-min(used, own-min(own, unwritten))
			a.limits[i], a.others[i] = limit, min(max(a.others[i], least), most)
		} else if errors.Is(err, errNoLimit) {
			a.limits[i] = 0
		}
		if limit := a.limits[i]; limit != 0 {
			spare := limit - min(limit, a.others[i])
			// A group that others keep nearly full must still run a small model.
			allowance = min(allowance, spare-min(limit/10, spare/4))
		}
	}
	return max(allowance, 1)
}
