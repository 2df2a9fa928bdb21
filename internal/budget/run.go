package budget

import (
	"context"
	"errors"
	"fmt"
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

	next    int  // the stop that has yet to admit the work
	alone   bool // this is the second attempt
	waited  bool
	crowded bool // other work ran beside it
}

// A stop is a run's place in one queue.
type stop struct {
	queue   *queue
	account *Account
	ticket  ticket
	joined  bool

	since    time.Time // when the pool was last looked at, during a wait
	activity uint64    // what it had done by then
}

// own reports whether the queue is the account's and not the budget's.
func (s *stop) own() bool { return s.queue == &s.account.queue }

// moved reports whether the pool has been used since the last call.
func (s *stop) moved() bool {
	stats, before := s.account.Budget.Pool.Stats(), s.activity
	s.since, s.activity = time.Now(), stats.Allocs+stats.Frees
	return s.activity != before
}

// skip lets the work go on without this queue's leave.
func (s *stop) skip() {
	s.queue.leave(&s.ticket)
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
		if a.Limit > 0 || a.queue.most > 0 {
			r.stops = append(r.stops, stop{queue: &a.queue, account: a, ticket: ticket{held: meter.Held}})
		}
		r.stops = append(r.stops, stop{queue: &a.Budget.queue, account: a, ticket: ticket{held: meter.Held}})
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
	for _, meter := range r.meters {
		meter.Close()
	}
}

// Begin asks for admission, and reports whether it came at once.
func (r *Run) Begin(d Demand) (admitted bool) {
	r.Demand, r.alone, r.waited, r.crowded = d, false, false, false
	r.advance()
	return r.Admitted()
}

// Admitted reports whether the work has no queue left to wait in.
func (r *Run) Admitted() bool { return r.next == len(r.stops) }

// advance joins queues until one makes the work wait.
func (r *Run) advance() {
	for ; r.next < len(r.stops); r.next++ {
		s := &r.stops[r.next]
		budget, own := s.account.Budget, s.own()
		if !own && !budget.limited.Load() {
			continue
		}
		if s.ticket.need = r.Demand.Bytes; !r.Demand.Load {
			s.ticket.need = s.account.history.estimate(r.Demand.Bytes)
		}
		if !own {
			budget.refresh(max(r.Demand.Bytes, s.ticket.need), false)
		}
		if s.joined = true; s.queue.join(&s.ticket, r.alone) {
			continue
		}
		if in := scope.Current(); in != (scope.Scope{}) && in != r.Scope {
			// This is inside other admitted work, which would wait for it for ever.
			s.skip()
			continue
		}
		s.moved()
		if !r.waited {
			r.accounts[0].queue.waits.Add(1)
		}
		if r.waited = true; !own {
			s.queue.waits.Add(1)
		}
		return
	}
}

// patience is how long a run waits for a budget in which nothing is allocated or
// freed. The work that it waits for may by then be waiting for it, as when an
// operator runs a session on another thread. The pool still holds the limit.
var patience = 30 * time.Second

// Wait returns once the work is admitted. If ctx ends first, the work keeps its
// place, and may wait again.
func (r *Run) Wait(ctx context.Context) error {
	for !r.Admitted() {
		s := &r.stops[r.next]
		select {
		case <-s.ticket.admitted:
		case <-ctx.Done():
			return fmt.Errorf("wait for memory: %w", ctx.Err())
		case <-time.After(time.Until(s.since.Add(patience))):
			if s.moved() || s.own() {
				continue
			}
			s.skip()
		}
		r.next++
		r.advance()
	}
	if r.Demand.Load {
		return r.host().checkLoad(r.Demand.Bytes)
	}
	return nil
}

// Retry reports whether work that has failed should be done again, and if so asks
// for it to be admitted alone. Repeatable says whether doing it twice is safe.
func (r *Run) Retry(err error, repeatable func() bool) bool {
	if r.alone || !errors.Is(err, provider.ErrOutOfMemory) {
		return false
	}
	// Work that went just before may still have had its outputs open.
	if r.leave(false); !r.crowded && !r.waited || !repeatable() {
		return false
	}
	r.accounts[0].queue.retries.Add(1)
	r.accounts[0].Budget.queue.retries.Add(1)
	r.alone, r.waited = true, false
	r.advance()
	return true
}

// End lets other work in. It is told how this work ended.
func (r *Run) End(err error) {
	r.leave(err == nil && !r.Demand.Load)
	if err != nil && errors.Is(err, provider.ErrOutOfMemory) {
		r.accounts[0].queue.refusals.Add(1)
		r.accounts[0].Budget.queue.refusals.Add(1)
	}
	if r.Demand.Load { // weights in the C heap have taken from what a cgroup leaves
		r.host().refresh(0, true)
	}
}

func (r *Run) host() *Budget { return r.accounts[len(r.accounts)-1].Budget }

func (r *Run) leave(learn bool) {
	for i := range r.stops {
		if s := &r.stops[i]; s.joined {
			r.crowded, s.joined = s.queue.leave(&s.ticket) || r.crowded, false
		}
	}
	for i, meter := range r.meters {
		if peak := meter.Reset(); learn {
			r.accounts[i].history.record(r.Demand.Bytes, peak)
		}
	}
	r.next = 0
}
