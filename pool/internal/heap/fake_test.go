package heap

import (
	"math"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/provider"
)

// fakePager holds no memory. It enforces the Pager contract, and can fail.
type fakePager struct {
	t            require.TestingT
	slabs        bool
	next         provider.Addr
	reservations map[provider.Addr]uint64
	committed    map[provider.Addr]bool
	capacity     int // pages
	failIn       int // fail the call that counts this down to zero
	sparse       int // sparse pages committed so far
}

func newFake(t require.TestingT, slabs bool, moveSpan uint64) (*Heap, *fakePager) {
	pager := &fakePager{
		t: t, slabs: slabs, next: 1<<40 + 256, capacity: math.MaxInt, // reservations need not be page-aligned
		reservations: map[provider.Addr]uint64{}, committed: map[provider.Addr]bool{},
	}
	return &Heap{
		config: Config{
			Pager: pager, Slabs: slabs,
			Paging: provider.Paging{Span: 32 * pageSize, MoveSpan: moveSpan},
			Layout: provider.Layout{Align: 64, Pad: 32},
		},
		settings: Settings{Limit: math.MaxUint64, Window: window},
	}, pager
}

const (
	window   = 1_000_000
	anywhere = math.MaxUint64 // as a MoveSpan
)

func (f *fakePager) Paging() provider.Paging { panic("the core may not call Paging") }

func (f *fakePager) refuses(newBytes uint64) bool {
	f.failIn--
	return f.failIn == 0 || len(f.committed)+int(newBytes/pageSize) > f.capacity
}

// baseOf returns the reservation that holds addr.
func (f *fakePager) baseOf(addr provider.Addr) provider.Addr {
	for base, size := range f.reservations {
		if uint64(addr-base) < size {
			return base
		}
	}
	require.FailNow(f.t, "address outside every reservation")
	return 0
}

func (f *fakePager) set(addr provider.Addr, size uint64, committed bool) {
	base := f.baseOf(addr)
	require.True(f.t, size > 0 && size%pageSize == 0 && (addr-base)%pageSize == 0, "whole pages")
	require.LessOrEqual(f.t, uint64(addr-base)+size, f.reservations[base])
	for page := addr; page < addr+provider.Addr(size); page += pageSize {
		require.NotEqual(f.t, committed, f.committed[page])
		if f.committed[page] = true; !committed {
			delete(f.committed, page)
		}
	}
}

func (f *fakePager) Reserve(size uint64) (provider.Addr, error) {
	var backed uint64
	if f.slabs {
		backed = size
	}
	if f.refuses(backed) {
		return 0, provider.ErrOutOfMemory
	}
	addr := f.next
	f.next += provider.Addr(size) // adjacent, to catch merging across regions
	f.reservations[addr] = size
	if f.slabs {
		f.set(addr, size, true)
	}
	return addr, nil
}

func (f *fakePager) Unreserve(addr provider.Addr, size uint64) error {
	require.Equal(f.t, f.reservations[addr], size)
	if f.refuses(0) {
		return provider.ErrOutOfMemory
	}
	if f.slabs {
		f.set(addr, size, false)
	}
	for page := range f.committed {
		require.GreaterOrEqual(f.t, uint64(page-addr), size, "unreserved a committed page")
	}
	delete(f.reservations, addr)
	return nil
}

func (f *fakePager) Commit(addr provider.Addr, size uint64, sparse bool) error {
	require.False(f.t, f.slabs)
	if f.refuses(size) {
		return provider.ErrOutOfMemory
	}
	if sparse {
		f.sparse += int(size / pageSize)
	}
	f.set(addr, size, true)
	return nil
}

func (f *fakePager) Decommit(addr provider.Addr, size uint64) error {
	require.False(f.t, f.slabs)
	if f.refuses(0) {
		return provider.ErrOutOfMemory
	}
	f.set(addr, size, false)
	return nil
}

func (f *fakePager) Move(dst, src provider.Addr) error {
	require.False(f.t, f.slabs)
	if f.refuses(0) {
		return provider.ErrOutOfMemory
	}
	f.set(src, pageSize, false)
	f.set(dst, pageSize, true)
	return nil
}
