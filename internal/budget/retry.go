package budget

import (
	"errors"

	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
)

// maxRetries bounds the attempts at work that is unlucky each time. One is usual.
const maxRetries = 8

// A refusal is the last that an attempt has met.
type refusal struct {
	err  error
	stop *stop // whose limit refused, if it is known
	need int64 // what the work would have held with the block
	// others is what else was held then, apart from weights.
	others int64
	// hopeful says that the work is likely to be retried.
	hopeful bool
}

// Refused is told, on the work's thread, of a block that it cannot have.
func (r *Run) Refused(p *pool.Pool, size int64, err error) {
	r.refusal = refusal{err: err}
	limit, byLimit := errors.AsType[*pool.LimitError](err)
	for i := range r.stops {
		s := &r.stops[i]
		if byLimit && s.joined && s.whose == limit.Whose && (s.account.Budget.Pool == p || s.whose == pool.OfBacker) {
			r.refusal.stop, r.refusal.need = s, s.meter.Held()+min(size, unlimited)
		}
	}
	for i := range r.stops {
		if s := &r.stops[i]; r.refusal.concerns(s) {
			now, began := s.queue.outlook(&s.ticket), s.ticket.began
			r.refusal.others = now.atBest - now.soon + now.all.Holding - s.meter.Held()
			others := s.crowded(now) || began.atBest-began.soon >= s.queue.grain
			if s.whose == pool.OfBacker && r.shared().InCgroup() { // which counts this attempt's own, for now
				now.atBest += r.scratch.Load()
			}
			r.refusal.hopeful = r.refusal.hopeful || others && r.refusal.need <= now.atBest
		}
	}
}

func (f refusal) concerns(s *stop) bool { return s.joined && (f.stop == nil || f.stop == s) }

// crowded reports whether other work may have run beside the attempt.
func (s *stop) crowded(now outlook) bool {
	began := s.ticket.began.all
	return s.ticket.light || began.Running > 0 || now.all.Running > 0 || now.all.Started != began.Started
}

// Refusal returns the last that the attempt has met, or nil, and whether the work is
// then likely to be retried.
func (r *Run) Refusal() (hopeful bool, err error) { return r.refusal.hopeful, r.refusal.err }

// Stop makes the attempt's further requests fail. It is for the work's own thread.
func (r *Run) Stop() {
	for _, meter := range r.meters {
		meter.Stop()
	}
}

// Retry reports whether work that has failed should be done again, and if so asks
// for it to be admitted alone. That is when it was refused memory which others held.
// Inputs gives the addresses of the work's inputs, and whether doing it twice is safe.
func (r *Run) Retry(err error, inputs func() (addrs []uintptr, repeatable bool)) bool {
	if !errors.Is(err, provider.ErrOutOfMemory) || r.retries == maxRetries {
		return false
	}
	addrs, repeatable := inputs()
	if !repeatable {
		return false
	}
	r.shared().recount(r)

	type plan struct {
		*stop
		need, inputs int64
	}
	var plans []plan
	for i := range r.stops {
		if s := &r.stops[i]; r.refusal.concerns(s) {
			if need, inputs, hopeful := r.judge(s, addrs); hopeful {
				plans = append(plans, plan{s, need, inputs})
			}
		}
	}
	if len(plans) == 0 {
		return false
	}

	r.accounts[0].tally.retries.Add(1)
	r.accounts[0].Budget.tally.retries.Add(1)
	r.leave()
	r.retries, r.failure = r.retries+1, err
	r.expect()
	for _, p := range plans {
		p.ticket.need, p.ticket.inputs, p.ticket.alone = p.need, p.inputs, true
	}
	r.advance()
	return true
}

// judge says how much a failed attempt has shown its work to need under one limit,
// and whether that much can come free.
func (r *Run) judge(s *stop, addrs []uintptr) (need, inputs int64, hopeful bool) {
	now := s.queue.outlook(&s.ticket)
	crowded := s.crowded(now)
	if r.refusal.stop == nil { // as when a device is full, which other work may have made it
		return 0, 0, (crowded || r.hasWaited) && r.retries == 0
	}
	all, own := s.account.Blocks.Holding(addrs)
	if inputs = int64(all); s.whose == pool.OfAccount {
		inputs = int64(own)
	}
	need = r.refusal.need
	if s.whose == pool.OfPool && r.refusal.others-inputs < s.queue.grain && need+inputs+slack+s.queue.grain > now.atBest {
		return 0, 0, false // others held next to nothing, and its own pages were too many
	}
	if began := s.ticket.began; !crowded {
		// It had all but the tensors that were open as it began, and the pages of a
		// neighbour that has gone silent since, and that was too little.
		need = max(need, min(now.soon, now.atBest-(began.atBest-began.soon))+s.queue.grain)
	}
	return need, inputs, need+inputs <= now.atBest
}
