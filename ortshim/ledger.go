package ortshim

import (
	"cmp"
	"fmt"
	"slices"

	admit "github.com/ortshim/go-ortshim/internal/budget"
	"github.com/ortshim/go-ortshim/internal/track"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/tensor"
)

// A ledger is what the Runtime knows of one [Session] or [Guard]: its memory on
// each device, its limit and its past needs.
type ledger struct {
	rt     *Runtime
	name   string // guarded by rt.mu, and fixed once the session is loaded
	limit  int64  // on the first share
	shares []*share
	queue  admit.Queue // for the limit and the concurrency
	counters
	made *track.Record // nil until the session is loaded
}

// A share is a ledger's part of one budget.
type share struct {
	budget  *budget
	account pool.Account
	history admit.History
}

// newLedger opens a ledger for work on a device. The caller must close it.
func (rt *Runtime) newLedger(settings loadSettings, device tensor.Device) (*ledger, error) {
	if settings.limit < 0 || settings.concurrency < 0 {
		return nil, fmt.Errorf("WithLimit is %d and WithConcurrency %d; neither may be negative", settings.limit, settings.concurrency)
	}
	l := &ledger{rt: rt, name: settings.name, limit: settings.limit}
	l.queue.Most = settings.concurrency
	l.queue.Room = func() int64 { return cmp.Or(l.limit, NoLimit) - int64(l.shares[0].account.Stats().InUse) }

	rt.mu.Lock()
	defer rt.mu.Unlock()
	if l.limit > 0 && !rt.limited {
		rt.limited = true
		if err := rt.share(); err != nil {
			return nil, err
		}
	}
	// All work joins queues in this order, so none can wait for another in a ring.
	for _, p := range []*pool.Pool{device.Memory, device.Pinned, rt.host} {
		if p == nil {
			continue
		}
		var limit uint64
		if len(l.shares) == 0 {
			limit = uint64(l.limit)
		}
		l.shares = append(l.shares, &share{budget: rt.budgetOf(p), account: p.NewAccount(limit)})
	}
	rt.ledgers = append(rt.ledgers, l)
	return l, nil
}

// publish gives the ledger its final name, and notes the call that opened it.
func (l *ledger) publish(name string) {
	l.rt.mu.Lock()
	defer l.rt.mu.Unlock()
	l.name, l.made = name, track.Open(track.Item{Session: name, IsSession: true})
}

// close needs every pass to be closed.
func (l *ledger) close() {
	l.rt.mu.Lock()
	defer l.rt.mu.Unlock()
	l.rt.ledgers = slices.DeleteFunc(l.rt.ledgers, func(other *ledger) bool { return other == l })
	l.made.Close()
	for _, s := range l.shares {
		s.account.Close()
	}
	l.rt.host.Tidy() // most CPU weights are in the C heap
}
