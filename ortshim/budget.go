package ortshim

import (
	"math"
	"sync/atomic"
	"time"

	admit "github.com/ortshim/go-ortshim/internal/budget"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
)

// ErrOverLimit reports a run, load or allocation that cannot fit under a limit
// even by itself. The error's text gives the session, the request and the limit.
var ErrOverLimit = pool.ErrOverLimit

// ErrOutOfMemory reports memory that a limit, the system or a device refused.
var ErrOutOfMemory = provider.ErrOutOfMemory

// A budget is a pool, with the queue of work for it.
type budget struct {
	pool  *pool.Pool
	queue admit.Queue
	counters

	limited   atomic.Bool
	refreshed atomic.Int64 // when, in Unix milliseconds
}

// counters say how admission has gone.
type counters struct{ waits, retries, refusals atomic.Uint64 }

func newBudget(p *pool.Pool) *budget {
	b := &budget{pool: p}
	b.queue.Room = func() int64 {
		// Estimates are in bytes, but the limit is on pages, which are not all full.
		const slack = 3 * provider.PageSize
		return int64(min(p.Settings().Usable(), math.MaxInt64)) - int64(p.Stats().InUse) - slack
	}
	return b
}

func (b *budget) configure(settings pool.Settings) error {
	if err := b.pool.Configure(settings); err != nil {
		return err
	}
	b.limited.Store(settings.Limit != 0 || settings.Follow != nil)
	return nil
}

// refresh keeps a limit that follows a cgroup fresh enough for work that will
// need some bytes. Reading the cgroup takes longer than a tiny run.
func (b *budget) refresh(need int64) {
	const worthwhile, freshFor = 1 << 20, 100 // bytes, milliseconds
	if need < worthwhile {
		return
	}
	if now, last := time.Now().UnixMilli(), b.refreshed.Load(); uint64(now-last) > freshFor && b.refreshed.CompareAndSwap(last, now) {
		b.pool.RefreshLimit()
	}
}
