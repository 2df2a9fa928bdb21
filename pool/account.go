package pool

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/cmem"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/pool/internal/door"
	"github.com/ortshim/go-ortshim/pool/internal/heap"
)

// An Account sums the blocks that C code allocates for one owner, such as a
// session, and can limit them. The owner closes its meters and then the
// account, and uses neither afterwards. Blocks may outlive both.
type Account struct {
	pool *Pool
	ref  heap.AccountRef
}

// AccountStats is the part of [Stats] that an account keeps.
type AccountStats struct {
	InUse   uint64 `json:"in_use"`
	Peak    uint64 `json:"peak"`
	Weights uint64 `json:"weights"`
	Allocs  uint64 `json:"allocs"`
}

// offHeap returns the address of a copy of value in C memory. T holds no pointer.
func offHeap[T any](value T) uintptr {
	p := cmem.New[T]()
	*p = value
	return uintptr(unsafe.Pointer(p))
}

// NewAccount opens an account whose live bytes may not exceed limit, unless
// that is zero.
func (p *Pool) NewAccount(limit uint64) Account {
	return Account{p, heap.AccountRef(offHeap(heap.Account{Limit: cmp.Or(limit, math.MaxUint64)}))}
}

// Address returns where the account is, for [Pool.AccountAt].
func (a Account) Address() uintptr { return uintptr(a.ref) }

// AccountAt returns an open account of the pool, as a forked child must find it.
func (p *Pool) AccountAt(address uintptr) Account { return Account{p, heap.AccountRef(address)} }

// Stats returns a consistent snapshot.
func (a Account) Stats() AccountStats {
	s := a.pool.gate.Account(a.ref)
	return AccountStats{InUse: s.InUse, Peak: s.Peak, Weights: s.Weights, Allocs: s.Allocs}
}

// Holding returns the size of the pool's blocks, other than weights, that hold any of
// some addresses, and how much of that is the account's. It looks at every block.
func (a Account) Holding(addrs []uintptr) (all, own uint64) {
	a.pool.gate.Locked(func(h *heap.Heap) { all, own = h.Holding(addrs, a.ref) })
	return all, own
}

// Close closes the account. Its record is freed here, or by a later Close once
// its last block has gone.
func (a Account) Close() {
	p := a.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closing = slices.DeleteFunc(append(p.closing, a.ref), func(ref heap.AccountRef) bool {
		settled := p.gate.Account(ref).InUse == 0
		if settled {
			cmem.Free((*heap.Account)(vm.Pointer(uintptr(ref))))
		}
		return settled
	})
}

// A Meter charges the requests of one piece of work, such as a run, to an
// account, and measures them. It is an address for [CEntry].
type Meter uintptr

// NewMeter returns a meter that reads zero.
func (a Account) NewMeter() Meter { return Meter(offHeap(heap.Meter{Account: a.ref})) }

func (m Meter) get() *heap.Meter { return (*heap.Meter)(vm.Pointer(uintptr(m))) }

// Held returns the bytes allocated less the bytes freed since the last Reset.
// It may be called while the work goes on.
func (m Meter) Held() int64 { return atomic.LoadInt64(&m.get().Held) }

// Peak returns the most that Held has been. No request may be using the meter.
func (m Meter) Peak() int64 { return m.get().Peak }

// Reset starts again from zero. No request may be using the meter.
func (m Meter) Reset() {
	atomic.StoreUintptr(&m.get().Thread, 0) // first, since a fork may come at any moment
	m.get().Peak, m.get().Stopped, m.get().Number = 0, false, 0
	atomic.StoreInt64(&m.get().Held, 0)
}

// Stop makes requests under the meter fail with [ErrStopped] until the next Reset.
// Only the thread that makes them may call it.
func (m Meter) Stop() { m.get().Stopped = true }

// Confine says that until the next Reset, only the calling thread can reach the blocks
// that are allocated under the meter. A child that another thread forks frees them.
func (m Meter) Confine() { atomic.StoreUintptr(&m.get().Thread, door.Thread()) }

// CloseMeter frees one of the account's meters.
func (a Account) CloseMeter(m Meter) {
	a.pool.gate.Locked(func(h *heap.Heap) { h.Forget(m.get()) })
	cmem.Free(m.get())
}
