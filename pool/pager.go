package pool

import (
	"sync/atomic"

	"github.com/ortshim/go-ortshim/provider"
)

// slabs presents a provider without paging as the part of a pager that a heap
// of slabs uses.
type slabs struct {
	provider.Pager // nil: the other methods are never called
	source         provider.Provider
}

func (slabs) Paging() provider.Paging { return provider.Paging{Span: 256 << 20} }

func (s slabs) Reserve(size uint64) (provider.Addr, error) { return s.source.Alloc(size) }

func (s slabs) Unreserve(addr provider.Addr, size uint64) error { return s.source.Free(addr, size) }

// A recorder remembers why its pager last refused memory, because the heap
// cannot hold an error.
type recorder struct {
	provider.Pager
	refusal atomic.Pointer[error]
}

func (r *recorder) Reserve(size uint64) (provider.Addr, error) {
	addr, err := r.Pager.Reserve(size)
	return addr, r.record(err)
}

func (r *recorder) Commit(addr provider.Addr, size uint64, sparse bool) error {
	return r.record(r.Pager.Commit(addr, size, sparse))
}

func (r *recorder) record(err error) error {
	if err != nil {
		refusal := err
		r.refusal.Store(&refusal)
	}
	return err
}

func (r *recorder) lastRefusal() error {
	if err := r.refusal.Load(); err != nil {
		return *err
	}
	return provider.ErrOutOfMemory
}
