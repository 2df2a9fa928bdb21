package pool

import (
	"cmp"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool/internal/heap"
	"github.com/ortshim/go-ortshim/provider"
)

// A Backer holds a limit that the pool shares with others. The pool takes new pages
// only on credit, and asks its backer when that runs out.
type Backer interface {
	// Grant calls p.Credit with at least short bytes, or says why it cannot. It may
	// take its time: the pool serves other threads meanwhile.
	Grant(p *Pool, short uint64) error
	// Limit returns about how many bytes p could hold in all, or zero for any number.
	Limit(p *Pool) uint64
}

// Credit lets a pool that has a [Backer] grow by some more bytes.
func (p *Pool) Credit(bytes uint64) { p.gate.Call(heap.OpCredit, uintptr(max(bytes, 1))) }

// Revoke takes away the credit that the pool has not spent.
func (p *Pool) Revoke() { p.gate.Call(heap.OpCredit, 0) }

func (p *Pool) ask(short uint64) bool {
	backer := p.Settings().Backer
	if backer == nil { // it has just gone, or a forked child has yet to set its own
		p.Credit(short)
		return true
	}
	err := backer.Grant(p, short)
	if err != nil {
		p.denial.Store(&err)
	}
	return err == nil
}

// Limit returns the lower of the pool's own limit and its backer's, or zero for none.
func (p *Pool) Limit() uint64 {
	settings := p.Settings()
	if settings.Backer == nil {
		return settings.Limit
	}
	backed := settings.Backer.Limit(p)
	return min(cmp.Or(settings.Limit, backed), cmp.Or(backed, settings.Limit))
}

// A Level is the part of [Stats] that a budget watches, and the unspent credit.
type Level struct {
	Committed, Credit, InUse, Weights uint64
	Activity                          uint64 // allocations and frees
}

// Level returns a consistent snapshot.
func (p *Pool) Level() Level { return Level(p.gate.Level()) }

// Unwritten returns how much more memory the pool could come to occupy without
// asking: its credit, and those of its pages that nothing has written yet.
func (p *Pool) Unwritten() uint64 {
	var (
		level   heap.Level
		idle    uint64
		extents []heap.Extent
	)
	moved := p.Stats().PagesMoved
	p.gate.Locked(func(h *heap.Heap) { level, idle, extents = h.Level(), h.Idle(), h.Extents() })
	if p.provider.Info() != memoryinfo.Host { // a driver backs its pages at once
		return level.Credit
	}
	// This takes milliseconds for a large pool, so it is done without the lock. A page that
	// moves meanwhile may be seen twice.
	var resident uint64
	for _, e := range extents {
		n, _ := vm.Resident(uintptr(e.Addr), e.Size)
		resident += n
	}
	resident -= min(resident, (p.Stats().PagesMoved-moved)*provider.PageSize)
	// A tiny model uses a corner of each of its pages, and the rest stays untouched.
	return level.Credit + min(level.Committed-min(level.Committed, resident), level.InUse+idle)
}
