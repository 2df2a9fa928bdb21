package tensor

import (
	"errors"
	"fmt"

	"github.com/ortshim/go-ortshim/internal/strided"
	"github.com/ortshim/go-ortshim/pool"
)

// errNoScratch reports a copy that failed before it wrote to its destination.
var errNoScratch = errors.New("no memory to stage the copy in")

// A scratch is uninitialised memory that lasts for one copy. It comes from a
// pool, so staging makes no garbage.
type scratch struct{ place }

// newScratch takes memory from a pool, or from the host's if that is nil.
func newScratch(from *pool.Pool, size int) (scratch, error) {
	from, err := orHost(from)
	if err != nil {
		return scratch{}, err
	}
	addr, err := from.Alloc(uint64(size))
	if err != nil {
		return scratch{}, fmt.Errorf("%w: %w", errNoScratch, err)
	}
	return scratch{placeAt(from, addr, size)}, nil
}

// fetch returns a copy of part of p, in host memory.
func fetch(p *place, part strided.Extent) (scratch, error) {
	s, err := newScratch(nil, part.Len())
	if err != nil {
		return scratch{}, err
	}
	if err := moveRun(&s.place, 0, p, part.Start, part.Len()); err != nil {
		s.free()
		return scratch{}, err
	}
	return s, nil
}

func (s *scratch) free() {
	_ = s.pool.Free(s.addr) // a pool refuses only a block that is not live
}
