// Package pool reuses a device's memory, and gives back what is not needed.
//
// A pool holds what recent work needed at its peak and no more. Memory that
// stays unused goes back to the system by itself, between one and two
// [Settings.IdleWindow] after its last use. The algorithm is described in
// pool/internal/heap.
package pool

import (
	"fmt"
	"math/bits"
	"runtime/cgo"
	"sync"
	"sync/atomic"

	"github.com/ortshim/go-ortshim/pool/internal/door"
	"github.com/ortshim/go-ortshim/pool/internal/heap"
	"github.com/ortshim/go-ortshim/provider"
)

// MaxSize is the largest block that a pool will try to supply, 4 TiB.
const MaxSize = heap.MaxSize

// A Pool hands out blocks of one provider's memory. It is safe for concurrent
// use.
type Pool struct {
	provider provider.Provider
	pager    *recorder
	door     Door
	gate     door.Gate
	denial   atomic.Pointer[error] // the backer's last

	mu       sync.Mutex
	settings Settings
	closing  []heap.AccountRef // closed accounts that still had blocks
}

// New returns an empty pool. It takes pages from p if that is a
// [provider.Pager], and whole slabs otherwise.
func New(p provider.Provider) (*Pool, error) {
	config := heap.Config{Layout: p.Layout()}
	if align := config.Layout.Align; align < 16 || align > provider.PageSize || bits.OnesCount64(align) != 1 {
		return nil, fmt.Errorf("pool on %s: alignment %d is not a power of two from 16 to %d", p.Info(), align, provider.PageSize)
	}
	pager, paged := p.(provider.Pager)
	if !paged {
		pager = slabs{source: p}
	}
	config.Slabs, config.Paging = !paged, pager.Paging()
	config.Fencer, _ = p.(provider.Fencer)

	pool := &Pool{provider: p, pager: &recorder{Pager: pager}}
	var err error
	if pool.door, err = chooseDoor(); err != nil {
		return nil, err
	}
	config.Pager = pool.pager
	freestanding := config.Paging.Freestanding && config.Fencer == nil
	if freestanding { // the recorder needs the Go runtime
		config.Pager = pager
	}
	var trampoline uintptr
	if pool.door == Direct {
		trampoline, config.Deferring = heap.Trampoline(), !freestanding
	}
	h, err := heap.New(config, pool.settings.forHeap())
	if err != nil {
		return nil, err
	}
	if pool.gate, err = door.New(h, trampoline, config.Deferring, pool.ask); err != nil {
		return nil, err
	}
	cgo.NewHandle(config) // the heap outlives the Pool, unseen by the collector
	return pool, nil
}

// Provider returns the provider whose memory the pool hands out.
func (p *Pool) Provider() provider.Provider { return p.provider }

// Alloc returns an uninitialised block that obeys the provider's Layout. A
// size of zero gives address zero.
func (p *Pool) Alloc(size uint64) (provider.Addr, error) { return p.alloc(heap.OpAlloc, size, 0) }

// Reserve is Alloc for long-lived blocks such as weights, which it keeps apart
// so that they do not hold on to the pages of short-lived ones.
func (p *Pool) Reserve(size uint64) (provider.Addr, error) { return p.alloc(heap.OpReserve, size, 0) }

func (p *Pool) alloc(op heap.Op, size uint64, meter Meter) (provider.Addr, error) {
	addr, status := p.gate.CallFor(meter.get(), op, uintptr(size))
	return provider.Addr(addr), p.explain(status, size, nil)
}

// Free takes a block back. Address zero is ignored. Any other address that is
// not a live block gives [ErrBadFree] and changes nothing.
func (p *Pool) Free(addr provider.Addr) error {
	_, status := p.gate.Call(heap.OpFree, uintptr(addr))
	return p.explain(status, uint64(addr), nil)
}

// Trim returns all idle memory to the system now, along with the C heap's. It
// returns how many bytes of its own the pool gave up.
func (p *Pool) Trim() uint64 {
	released, _ := p.gate.Call(heap.OpTrim, 0)
	return uint64(released)
}

// Shrink is Trim for the pool alone, which is much quicker.
func (p *Pool) Shrink() { p.gate.Call(heap.OpTrim, heap.Alone) }

// Tidy has the C heap's free memory returned within [Settings.IdleWindow], and
// again when the pool falls idle. It is for an owner who has just freed much
// there, which the pool cannot see.
func (p *Pool) Tidy() { p.gate.Call(heap.OpTidy, 0) }

// TrimMalloc returns the C heap's free memory now, and leaves every pool alone.
func TrimMalloc() { door.TrimMalloc() }

// Close refuses further allocations and returns the pool's memory. Live blocks
// stay valid, and their memory goes back as they are freed. Closing twice does
// nothing. The [Host] pool is shared, and refuses to close.
func (p *Pool) Close() error {
	if shared, _ := Host(); p == shared {
		return fmt.Errorf("close the process's host pool: %w; use Trim", provider.ErrUnsupported)
	}
	p.gate.Call(heap.OpClose, 0)
	return nil
}
