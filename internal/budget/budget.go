// Package budget makes concurrent work fit under limits on memory. It has three
// nouns: a [Budget] is one device's limit and queue, an [Account] is one session's
// part of a budget, and a [Run] is one piece of admitted work. The host's budget may
// also be [Shared] with other processes.
//
// A run waits in the queue of each limit until its estimated peak fits. Estimates
// can be wrong, so what does not fit is still refused. If the memory was in others'
// hands, the refused run is made again alone, once they have let go of it.
// [pool.ErrOverLimit] therefore means that it cannot fit by itself.
package budget

import (
	"cmp"
	"sync/atomic"

	"github.com/ortshim/go-ortshim/internal/budget/ledger"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
)

// slack is what a pool's pages may hold beyond its blocks, since not all are full.
const slack = 3 * provider.PageSize

// A Budget is a pool, with the queue of work for it. It is safe for concurrent use.
type Budget struct {
	Pool *pool.Pool

	shared *Shared // nil unless work on this budget queues there too
	queue  queue
	tally  tally
	limit  atomic.Int64 // the pool's own
}

// New returns a budget with no limit of its own. Its work also waits in shared's
// queue, unless that is nil.
func New(p *pool.Pool, shared *Shared) *Budget {
	b := &Budget{Pool: p, shared: shared}
	b.queue.limit, b.queue.grain = b, provider.PageSize
	return b
}

// Configure replaces the pool's settings.
func (b *Budget) Configure(settings pool.Settings) error {
	if err := b.Pool.Configure(settings); err != nil {
		return err
	}
	b.limit.Store(int64(min(settings.Limit, unlimited)))
	return nil
}

// Limited reports whether work must be admitted.
func (b *Budget) Limited() bool { return b.limit.Load() != 0 || b.shared.Limited() }

func (b *Budget) look(own ledger.Work) outlook {
	level := b.Pool.Level()
	o := outlookOf(cmp.Or(b.limit.Load(), unlimited)-int64(level.InUse), int64(level.InUse-level.Weights), own)
	o.room, o.activity = o.room-slack, int64(level.Activity)
	return o
}

func (*Budget) tell(ledger.Work) {}

// Device returns the kind of memory that the budget is of.
func (b *Budget) Device() memoryinfo.Info { return b.Pool.Provider().Info() }

// Admission says how the budget's work has fared.
func (b *Budget) Admission() Admission {
	waiting := b.queue.length()
	if b.shared != nil {
		waiting += b.shared.queue.length()
	}
	return b.tally.admission(waiting)
}
