package ortshim

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	admit "github.com/ortshim/go-ortshim/internal/budget"
	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/pool"
)

// A pass takes one piece of work at a time through admission, and meters it.
//
// Work waits in each limited queue until its estimated peak fits. Estimates can
// be wrong, so the pool still refuses what does not fit. If other work was
// running then, the refused work is done again alone. ErrOverLimit therefore
// means that it cannot fit by itself.
type pass struct {
	ledger *ledger
	scope  capi.Scope
	meters []pool.Meter // by share
	stops  []stop       // in the order of joining
}

// A stop is a pass's place in one queue.
type stop struct {
	queue  *admit.Queue
	share  *share
	budget *budget // nil for the ledger's own queue
	ticket admit.Ticket
	joined bool
}

func (l *ledger) newPass() (*pass, error) {
	p, byPool := &pass{ledger: l}, map[*pool.Pool]pool.Meter{}
	for i, s := range l.shares {
		meter := s.account.NewMeter()
		p.meters, byPool[s.budget.pool] = append(p.meters, meter), meter
		ticket := admit.Ticket{Held: meter.Held}
		if i == 0 && (l.limit > 0 || l.queue.Most > 0) {
			p.stops = append(p.stops, stop{queue: &l.queue, share: s, ticket: ticket})
		}
		p.stops = append(p.stops, stop{queue: &s.budget.queue, share: s, budget: s.budget, ticket: ticket})
	}
	var err error
	if p.scope, err = capi.NewScope(byPool); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *pass) close() {
	p.scope.Close()
	for _, meter := range p.meters {
		meter.Close()
	}
}

// A demand says how much memory some work will need.
type demand struct {
	bytes int64
	// load says that bytes is the need itself. Otherwise it is the size of a run's
	// inputs, from which the need is learned.
	load bool
}

// load is do for work that creates a session from a model of the given size.
func (p *pass) load(ctx context.Context, size int64, create func() error) error {
	host := p.ledger.rt.host
	defer host.RefreshLimit() // the weights in the C heap have taken from it
	defer host.Trim()         // for the C heap, where parsing leaves about the model's size
	return p.do(ctx, demand{bytes: size, load: true}, func() error {
		// ORT reads the model into the C heap, where only the kernel could stop it.
		host.RefreshLimit()
		if settings := host.Settings(); settings.Follow != nil && size > int64(settings.Limit-min(settings.Limit, host.Stats().InUse)) {
			return fmt.Errorf("%w: a model of %s is %w of %s that the cgroup leaves",
				ErrOutOfMemory, bytesize.Format(uint64(size)), ErrOverLimit, bytesize.Format(settings.Limit))
		}
		return p.scope.Do(create)
	})
}

// do admits work and does it, once or twice. Work must use the pass's scope.
func (p *pass) do(ctx context.Context, d demand, work func() error) error {
	crowded, err := p.try(ctx, d, false, work)
	if crowded && errors.Is(err, ErrOutOfMemory) {
		p.count(func(c *counters) { c.retries.Add(1) })
		slog.DebugContext(ctx, "ortshim: trying again alone", "session", p.ledger.name, "cause", err)
		_, err = p.try(ctx, d, true, work)
	}
	if err != nil && errors.Is(err, ErrOutOfMemory) {
		p.count(func(c *counters) { c.refusals.Add(1) })
	}
	return err
}

// try makes one attempt, and reports whether other work ran beside it or just
// before it, in which case that work's outputs may still have been open.
func (p *pass) try(ctx context.Context, d demand, alone bool, work func() error) (crowded bool, err error) {
	learn := false
	defer func() { crowded = p.leave(d, learn) || crowded }() // even if work panics
	waited, err := p.join(ctx, d, alone)
	if err == nil {
		err = capi.Classify(work())
	}
	learn = err == nil && !d.load
	return waited, err
}

func (p *pass) join(ctx context.Context, d demand, alone bool) (waited bool, err error) {
	for i := range p.stops {
		s := &p.stops[i]
		if s.budget != nil && !s.budget.limited.Load() {
			continue
		}
		if s.ticket.Need = d.bytes; !d.load {
			s.ticket.Need = s.share.history.Estimate(d.bytes)
			s.share.budget.refresh(max(s.ticket.Need, d.bytes))
		}

		s.joined = true
		if alone && s.queue.Rejoin(&s.ticket) || !alone && s.queue.Join(&s.ticket) {
			continue
		}
		if capi.InScope() {
			// This is inside other admitted work, which would wait for it for ever.
			s.queue.Leave(&s.ticket)
			s.joined = false
			continue
		}
		if !waited {
			waited = true
			p.ledger.waits.Add(1)
		}
		if s.budget != nil {
			s.budget.waits.Add(1)
		}
		if err := s.queue.Wait(ctx, &s.ticket); err != nil {
			return waited, fmt.Errorf("wait for memory: %w", err)
		}
	}
	return waited, nil
}

func (p *pass) leave(d demand, learn bool) (crowded bool) {
	for i := range p.stops {
		if s := &p.stops[i]; s.joined {
			crowded, s.joined = s.queue.Leave(&s.ticket) || crowded, false
		}
	}
	for i, meter := range p.meters {
		if peak := meter.Reset(); learn {
			p.ledger.shares[i].history.Record(d.bytes, peak)
		}
	}
	return crowded
}

// count counts an event against the ledger and its device.
func (p *pass) count(add func(*counters)) {
	add(&p.ledger.counters)
	add(&p.ledger.shares[0].budget.counters)
}
