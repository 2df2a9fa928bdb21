// Package budget makes concurrent work fit under limits on memory. It has three
// nouns: a [Budget] is one device's limit and queue, an [Account] is one session's
// part of a budget, and a [Run] is one piece of admitted work.
//
// A run waits in each limited queue until its estimated peak fits. Estimates can
// be wrong, so the pool still refuses what does not fit. If other work was going
// on then, the refused run is made again alone. [pool.ErrOverLimit] therefore
// means that it cannot fit by itself.
package budget

import (
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
)

// A Budget is a pool, with the queue of work for it. It is safe for concurrent use.
type Budget struct {
	Pool *pool.Pool

	queue     queue
	limited   atomic.Bool
	refreshed atomic.Int64 // when, in Unix milliseconds
}

// New returns a budget with no limit.
func New(p *pool.Pool) *Budget {
	b := &Budget{Pool: p}
	b.queue.room = func() int64 {
		// Estimates are in bytes, but the limit is on pages, which are not all full.
		const slack = 3 * provider.PageSize
		return int64(min(p.Settings().Usable(), math.MaxInt64)) - int64(p.Stats().InUse) - slack
	}
	return b
}

// Configure replaces the pool's settings.
func (b *Budget) Configure(settings pool.Settings) error {
	if err := b.Pool.Configure(settings); err != nil {
		return err
	}
	b.limited.Store(settings.Limit != 0 || settings.Follow != nil)
	return nil
}

// Limited reports whether work must be admitted.
func (b *Budget) Limited() bool { return b.limited.Load() }

// refresh keeps a limit that follows a cgroup fresh enough for work that will need
// some bytes, or else makes it exact. Reading the cgroup takes longer than a tiny run.
func (b *Budget) refresh(need int64, exact bool) {
	const worthwhile, freshFor = 1 << 20, 100 // bytes, milliseconds
	if !exact && need < worthwhile {
		return
	}
	now, last := time.Now().UnixMilli(), b.refreshed.Load()
	if exact || uint64(now-last) > freshFor && b.refreshed.CompareAndSwap(last, now) {
		b.Pool.RefreshLimit()
	}
}

// checkLoad refuses a model that is larger than a cgroup leaves. ORT would read it
// into the C heap, where only the kernel could stop it.
func (b *Budget) checkLoad(size int64) error {
	b.refresh(size, true)
	settings := b.Pool.Settings()
	if settings.Follow == nil || size <= int64(settings.Limit-min(settings.Limit, b.Pool.Stats().InUse)) {
		return nil
	}
	return fmt.Errorf("%w: a model of %s is %w of %s that the cgroup leaves",
		provider.ErrOutOfMemory, bytesize.Format(uint64(size)), pool.ErrOverLimit, bytesize.Format(settings.Limit))
}

// Device returns the kind of memory that the budget is of.
func (b *Budget) Device() memoryinfo.Info { return b.Pool.Provider().Info() }

// Admission says how the budget's work has fared.
func (b *Budget) Admission() Admission { return b.queue.admission() }
