package budget

import (
	"os"
	"time"

	"github.com/ortshim/go-ortshim/internal/budget/ledger"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
)

// This file holds the shared limits.
//
// The kernel charges a cgroup for memory only as that is written, so two processes
// can each be told that the same bytes are free. A process therefore first adds what
// it wants to its entry, as unwritten. It then reads the other entries, and then the
// cgroup, and goes ahead only if the sum fits. Of two that do so at once, at least one
// sees the other. Bytes stop counting as unwritten only once the kernel has them.
//
// Invariant: what the kernel has charged, plus all that the entries give as unwritten,
// never passes the limit by a grant.

// grants is what the process has been granted.
type grants struct {
	unwritten int64 // as last measured, plus all that has been granted since
	resident  int64 // see ledger.Memory
	asked     int64 // for a pool, while the ledgers are being read
	spare     int64 // what was left after the last grant

	heap cHeap
}

// Grant gives a pool credit.
func (s *Shared) Grant(p *pool.Pool, short uint64) error {
	s.Refresh()
	return s.claim(int64(short), true, func(granted int64) { p.Credit(uint64(granted)) })
}

// claim calls give, with s.mu held, for at least need bytes. Before it fails, it tries
// the cheap ways of making room and then the costly ones.
func (s *Shared) claim(need int64, pooled bool, give func(granted int64)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Some more comes with it, so that a pool that grows asks only a few times.
	ahead := max(16<<20, s.entry.Held)
	if len(s.bounds) > 0 {
		ahead = min(ahead, max(s.grants.spare-need, 0)/8)
	}
	if s.try(need+ahead, pooled, false, give) == nil {
		return nil
	}
	if s.settle(); s.try(need, pooled, false, give) == nil {
		return nil
	}
	if s.ask(false); s.try(need, pooled, true, give) == nil {
		return nil
	}
	s.giveBack()
	s.ask(true)
	return s.try(need, pooled, true, give)
}

// try makes one claim. Bold lets it use what only work that is alone may, if it is.
func (s *Shared) try(want int64, pooled, bold bool, give func(int64)) error {
	g := &s.grants
	if g.unwritten <= slack { // so that the program's own growth until now is not taken for this
		s.noteResident()
	}
	if g.unwritten += want; pooled {
		g.asked = want
	}
	s.publish()
	spare, tightest := s.spare(bold)
	if g.asked = 0; spare >= 0 {
		give(want)
		return nil
	}
	g.unwritten -= want
	s.publish()
	return tightest.refusal(s.survey(tightest, s.entry, 0))
}

// spare returns the least that any bound has left, and that bound.
func (s *Shared) spare(bold bool) (least int64, tightest *bound) {
	least, s.grants.spare = unlimited, unlimited
	for _, b := range s.bounds {
		all := s.survey(b, s.entry, 0)
		spare := b.spare(all, s.entry, false)
		if s.grants.spare = min(s.grants.spare, spare); spare < 0 && bold && all.Running <= 1 {
			spare = b.spare(all, s.entry, true)
			s.tight.Store(b.group != nil)
		}
		if spare < least {
			least, tightest = spare, b
		}
	}
	return least, tightest
}

// revoke gives up all unspent credit.
func (s *Shared) revoke() {
	s.grants.heap.credit = 0
	for _, p := range s.pools {
		p.Revoke()
	}
}

// settle does that, and finds out what is really unwritten.
func (s *Shared) settle() {
	g := &s.grants
	if s.revoke(); g.unwritten == 0 || !s.hasCgroup() {
		return
	}
	g.unwritten = g.heap.unwritten()
	for _, p := range s.pools {
		g.unwritten += int64(p.Unwritten())
	}
	s.noteResident()
}

// noteResident may come at any time. The later it does, the less a neighbour takes this
// process to have written, should it stop.
func (s *Shared) noteResident() {
	if s.hasCgroup() {
		s.grants.resident = vm.Anonymous(os.Getpid())
	}
}

// shrink returns the pools' idle pages.
func (s *Shared) shrink() {
	for _, p := range s.pools {
		p.Shrink()
	}
	s.settle()
}

// giveBack returns all that the process does not need.
func (s *Shared) giveBack() {
	s.shrink() // first, since a freed block that has been trimmed looks unwritten
	if s.kernel.Load() {
		pool.TrimMalloc()
	}
}

// ask has neighbours give back memory, and waits until each has, or has gone silent.
// It lets go of s.mu meanwhile, since they may be asking the same.
func (s *Shared) ask(urgent bool) {
	asked := ledger.Now()
	owes := func(n ledger.Neighbour) bool {
		return n.Answered < asked && (urgent || n.Running == 0 && n.Held-n.Weights+n.Unwritten > 2*provider.PageSize)
	}
	// An urgent request of another thread's stays so until it has been answered.
	if s.entry.Asked = asked; urgent {
		s.entry.Urgent++
		defer func() { s.entry.Urgent-- }()
	}
	s.publish()
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, grace/4) {
		waiting := false
		for _, b := range s.bounds {
			b.read(s.entry)
			waiting = b.ring(owes) || waiting
		}
		if !waiting || ledger.Now()-asked > int64(linger) {
			return
		}
		s.mu.Unlock()
		time.Sleep(pause)
		s.mu.Lock()
	}
}

// answer gives back what neighbours have asked for since it last did.
func (s *Shared) answer() {
	s.mu.Lock()
	defer s.mu.Unlock()
	latest, urgent := s.entry.Answered, false
	for _, b := range s.bounds {
		b.read(s.entry)
		for _, n := range b.neighbours {
			if n.Asked > s.entry.Answered {
				latest, urgent = max(latest, n.Asked), urgent || n.Urgent != 0
			}
		}
	}
	switch {
	case urgent:
		s.giveBack()
	case latest > s.entry.Answered && s.entry.Running == 0:
		s.shrink()
	}
	s.entry.Answered = latest
}

// after follows each attempt at a run or a load.
func (s *Shared) after(r *Run) {
	if s == nil || !r.mallocs && !s.tight.Load() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.grants.heap.forget(r)
	if s.tight.Swap(false) {
		s.giveBack()
	}
}

// recount makes the next outlook exact, now that a failed attempt has freed its memory.
func (s *Shared) recount(r *Run) {
	if !s.InCgroup() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.grants.heap.forget(r)
	s.giveBack()
	for _, b := range s.bounds {
		b.counted = 0
	}
}
