package pool

import (
	"errors"
	"fmt"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/pool/internal/heap"
	"github.com/ortshim/go-ortshim/provider"
)

// A Suspension holds an account's weights on the host while the device uses
// their memory for something else. It is not safe for concurrent use.
type Suspension struct {
	account Account
	parts   []part
}

// A part is one extent of weights, and its copy.
type part struct {
	heap.Extent
	store   *Pool
	copy    provider.Addr
	evicted bool
}

func (p *part) bytes() []byte { return vm.Bytes(uintptr(p.copy), p.Size) }

// Suspend copies the account's weights to the first of stores that has room,
// and gives their pages back. Their addresses stay reserved. Pages that they
// share with other blocks stay too, and so does all that came from Alloc.
//
// The owner must not allocate or free during the call, nor use the weights
// until [Suspension.Resume] succeeds. It may instead free them all, and then
// close the suspension.
//
// With an error, the result is nil if nothing has moved. Otherwise some weights
// have, and must be resumed like any others.
func (a Account) Suspend(stores ...*Pool) (*Suspension, error) {
	info := a.pool.provider.Info()
	if _, paged := a.pool.provider.(provider.Pager); !paged || info.HostAccessible() {
		return nil, fmt.Errorf("suspend weights on %s: %w: it needs device memory with paging", info, provider.ErrUnsupported)
	}
	s := &Suspension{account: a}
	var extents []heap.Extent
	a.pool.gate.Locked(func(h *heap.Heap) { extents = h.Evictable(a.ref) })
	for _, extent := range extents {
		if err := s.evict(extent, stores); err != nil {
			if len(s.parts) == 0 {
				s = nil
			}
			return s, fmt.Errorf("suspend weights on %s: %w", info, err)
		}
	}
	return s, nil
}

func (s *Suspension) evict(extent heap.Extent, stores []*Pool) error {
	p, err := part{Extent: extent, evicted: true}, errors.New("nowhere to keep them")
	for _, p.store = range stores {
		if p.copy, err = p.store.Alloc(p.Size); err == nil {
			break
		}
	}
	if err != nil {
		return err
	}
	device := s.account.pool
	if err = device.provider.Read(p.bytes(), p.Addr); err == nil {
		device.gate.Locked(func(h *heap.Heap) { err = h.Evict(s.account.ref, extent) })
	}
	if err != nil {
		return errors.Join(err, p.store.Free(p.copy))
	}
	s.parts = append(s.parts, p)
	return nil
}

// Resume puts the weights back at their addresses, and closes the suspension.
// After an error, such as a full device, they are still safe on the host and
// Resume may be called again.
func (s *Suspension) Resume() error {
	if err := s.restore(); err != nil {
		// Half a model is of no use, and would keep another from resuming.
		s.each(false, func(h *heap.Heap, p *part) bool { return h.Evict(s.account.ref, p.Extent) == nil })
		return fmt.Errorf("resume weights: %w", err)
	}
	return s.Close()
}

func (s *Suspension) restore() error {
	device := s.account.pool
	status, size := heap.OK, uint64(0)
	s.each(true, func(h *heap.Heap, p *part) bool {
		status, size = h.Restore(s.account.ref, p.Extent), p.Size
		return status == heap.OK
	})
	if status != heap.OK {
		return device.explain(status, size, nil)
	}
	for _, p := range s.parts {
		if err := device.provider.Write(p.Addr, p.bytes()); err != nil {
			return err
		}
	}
	return nil
}

// each calls flip for the parts that are, or are not, evicted, and notes that
// each now is the opposite, until flip fails.
func (s *Suspension) each(evicted bool, flip func(*heap.Heap, *part) bool) {
	s.account.pool.gate.Locked(func(h *heap.Heap) {
		for i := range s.parts {
			if p := &s.parts[i]; p.evicted == evicted {
				if !flip(h, p) {
					return
				}
				p.evicted = !evicted
			}
		}
	})
}

// Close frees the copy. Unless the weights have been resumed, they are lost.
func (s *Suspension) Close() (err error) {
	for _, p := range s.parts {
		err = errors.Join(err, p.store.Free(p.copy))
	}
	s.parts = nil
	return err
}
