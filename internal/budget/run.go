package budget

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/ortshim/go-ortshim/internal/ort/scope"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
)

// A Demand says how much memory some work will need.
type Demand struct {
	Bytes int64
	// Load says that Bytes is the size of a model, and so the need itself. Otherwise
	// it is the size of a run's inputs, from which the need is learned.
	Load bool
	// Confined says that the work is done on the thread that begins it, and that none of
	// its blocks is anyone else's until it ends.
	Confined bool
}

// A Run takes one piece of work at a time through admission, and meters it:
//
//	Begin, then Wait and do the work in Scope until Retry says no more, then End.
//
// End may come at any point after Begin.
type Run struct {
	Scope  scope.Scope
	Demand Demand // of the work last begun

	accounts []*Account
	meters   []pool.Meter // by account
	stops    []stop       // in the order of joining
	scratch  atomic.Int64 // the most that the attempt holds outside the pools
	mallocs  bool         // it has taken from the C heap

	next      int // the stop that has yet to admit the work
	retries   int
	hasWaited bool
	waited    *Budget // in whose queue the attempt last did
	failure   error   // of the last attempt
	refusal   refusal // in this one
}

// A stop is a run's place in the queue of one limit.
type stop struct {
	queue   *queue
	whose   pool.Owner
	account *Account
	meter   pool.Meter
	ticket  ticket
	joined  bool

	since    time.Time // when the limit was last looked at, during a wait
	activity int64     // what had been done under it by then
}

// limited reports whether work must join the queue.
func (s *stop) limited() bool {
	switch s.whose {
	case pool.OfPool:
		return s.account.Budget.limit.Load() != 0
	case pool.OfBacker:
		return s.account.Budget.shared.Limited()
	}
	return true
}

// moved reports whether the limit's memory has been used since the last call.
func (s *stop) moved() bool {
	before := s.activity
	s.since, s.activity = time.Now(), s.queue.outlook(nil).activity
	return s.activity != before
}

func (s *stop) leave() {
	if s.joined {
		s.queue.leave(&s.ticket, s.meter.Peak())
	}
	s.joined = false
}

// NewRun returns a run that is charged to a session's accounts. Every session must
// list the budgets in the same order, so that no runs wait for each other in a ring.
// Only the first account may have limits of its own, and the last is the host's.
func NewRun(accounts []*Account) (*Run, error) {
	r, byPool := &Run{accounts: accounts}, map[*pool.Pool]pool.Meter{}
	for _, a := range accounts {
		meter := a.Blocks.NewMeter()
		r.meters, byPool[a.Budget.Pool] = append(r.meters, meter), meter
		add := func(q *queue, whose pool.Owner) {
			holds := func() (int64, int64) { return meter.Held(), r.scratch.Load() }
			r.stops = append(r.stops, stop{queue: q, whose: whose, account: a, meter: meter, ticket: ticket{holds: holds}})
		}
		if a.Limit > 0 || a.queue.most > 0 {
			add(&a.queue, pool.OfAccount)
		}
		if add(&a.Budget.queue, pool.OfPool); a.Budget.shared != nil {
			add(&a.Budget.shared.queue, pool.OfBacker)
		}
	}
	var err error
	if r.Scope, err = scope.New(byPool); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close frees the run, which must have ended.
func (r *Run) Close() {
	r.Scope.Close()
	for i, meter := range r.meters {
		r.accounts[i].Blocks.CloseMeter(meter)
	}
}

// Begin asks for admission, and reports whether it came at once.
func (r *Run) Begin(d Demand) (admitted bool) {
	r.Demand, r.retries, r.failure = d, 0, nil
	if d.Load {
		r.shared().Refresh()
	}
	r.expect()
	r.advance()
	return r.Admitted()
}

// loadPeak is how many times its size a model can take in the C heap as it loads.
const loadPeak = 3

// expect fills in the tickets for an attempt at the work.
func (r *Run) expect() {
	r.hasWaited, r.waited = false, nil
	for i := range r.stops {
		s := &r.stops[i]
		t := &s.ticket
		t.need, t.least, t.inputs, t.alone = r.Demand.Bytes, 0, 0, false
		if !r.Demand.Load {
			t.need, t.inputs = s.account.history.estimate(r.Demand.Bytes), r.Demand.Bytes
		} else if s.whose == pool.OfBacker && r.shared().InCgroup() {
			t.need, t.least = min(t.need, unlimited)*loadPeak, t.need
		}
		t.light = s.whose != pool.OfAccount && !r.Demand.Load && r.retries == 0 && 0 < t.need && t.need < heavy
	}
	r.scratch.Store(r.Demand.Bytes)
	// A kernel may keep what it allocates when it is first used, so this needs a past.
	if host := &r.stops[len(r.stops)-1]; r.Demand.Confined && host.ticket.need >= heavy {
		host.meter.Confine()
	}
}

// Admitted reports whether the work has no queue left to wait in.
func (r *Run) Admitted() bool { return r.next == len(r.stops) }

// advance joins queues until one makes the work wait.
func (r *Run) advance() {
	for ; r.next < len(r.stops); r.next++ {
		s := &r.stops[r.next]
		if !s.limited() {
			continue
		}
		if s.joined = true; s.queue.join(&s.ticket, r.retries > 0) {
			continue
		}
		if in := scope.Current(); in != (scope.Scope{}) && in != r.Scope {
			s.leave() // this is inside other admitted work, which would wait for it for ever
			continue
		}
		s.moved()
		r.countWait(s)
		return
	}
}

// countWait counts an attempt once for its account, and once for each budget.
func (r *Run) countWait(s *stop) {
	if !r.hasWaited {
		r.accounts[0].tally.waits.Add(1)
	}
	if r.hasWaited = true; s.whose != pool.OfAccount && r.waited != s.account.Budget {
		r.waited = s.account.Budget
		r.waited.tally.waits.Add(1)
	}
}

// patience is how long a run waits for a budget in which nothing is allocated or
// freed. The work that it waits for may by then be waiting for it, as when an
// operator runs a session on another thread. The limit still holds.
var patience = 30 * time.Second

// Wait returns once the work is admitted. If ctx ends first, the work keeps its
// place, and may wait again. If memory that the work is known to need is not let go
// of, Wait returns the last attempt's failure.
func (r *Run) Wait(ctx context.Context) error {
	for !r.Admitted() {
		s := &r.stops[r.next]
		select {
		case <-s.ticket.admitted:
			if s.ticket.gaveUp {
				return r.failure
			}
		case <-ctx.Done():
			return fmt.Errorf("wait for memory: %w", ctx.Err())
		case <-time.After(time.Until(s.since.Add(patience))):
			if s.moved() || s.whose == pool.OfAccount {
				continue
			}
			s.leave()
		}
		r.next++
		r.advance()
	}
	return nil
}

// End lets other work in. It is told how this work ended.
func (r *Run) End(err error) {
	if err == nil && !r.Demand.Load {
		for i, meter := range r.meters {
			r.accounts[i].history.record(r.Demand.Bytes, meter.Peak())
		}
	} else if errors.Is(err, provider.ErrOutOfMemory) {
		r.accounts[0].tally.refusals.Add(1)
		r.accounts[0].Budget.tally.refusals.Add(1)
	}
	r.leave()
}

// OwnLimit reports whether the work's session has a limit of its own.
func (r *Run) OwnLimit() bool { return r.accounts[0].Limit > 0 }

// shared returns nil if the host's budget is not.
func (r *Run) shared() *Shared { return r.accounts[len(r.accounts)-1].Budget.shared }

// leave ends an attempt.
func (r *Run) leave() {
	r.shared().after(r)
	for i := range r.stops {
		r.stops[i].leave()
	}
	for _, meter := range r.meters {
		meter.Reset()
	}
	r.next, r.refusal, r.mallocs = 0, refusal{}, false
}
