package budget

import (
	"cmp"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ortshim/go-ortshim/internal/budget/ledger"
	"github.com/ortshim/go-ortshim/internal/sys/cgroup"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
)

// Sharing says which limits a process shares with others.
type Sharing struct {
	// Cgroups finds the groups whose limits hold, or is nil for none.
	Cgroups *cgroup.Finder
	// TreeLimit, unless it is zero, is on the pools of all who give the same Tree.
	Tree      string
	TreeLimit int64
	// Folder holds the ledgers.
	Folder string
}

// Shared is a process's part in the limits that it shares with other processes. It is
// a [pool.Backer], and safe for concurrent use. A nil one has no limits.
//
// Each limit has a ledger. There a process says what it holds, so that all growth can
// be granted (see grant.go), and what it runs and waits for, so that the processes'
// queues act as one.
type Shared struct {
	// ID names the process in the ledgers.
	ID int64

	queue           queue
	limited, kernel atomic.Bool // by anything, and by a cgroup
	tight           atomic.Bool // work has used what only work that is alone may
	changed         func()

	mu      sync.Mutex // after the queue's
	sharing Sharing
	pools   []*pool.Pool // the host's first
	bounds  []*bound
	entry   ledger.Entry
	grants  grants
	nudged  int64 // when neighbours were last woken to speak of their outputs
	warned  map[string]bool
	beat    *time.Timer
}

// NewShared returns a part with no limits. Parent is the ID of the process that this
// one was forked from, or zero. Changed is called, on any goroutine and with no lock
// held, after the first limit has appeared or the last has gone.
func NewShared(host *pool.Pool, parent int64, changed func()) *Shared {
	s := &Shared{ID: rand.Int64() | 1, changed: changed, pools: []*pool.Pool{host}, warned: map[string]bool{}}
	s.queue.limit, s.queue.grain = s, provider.PageSize
	if s.entry.ID, s.entry.Parent = s.ID, parent; parent != 0 {
		s.entry.Inherited = int64(host.Level().Weights)
	}
	return s
}

// Configure replaces the settings, and reports whether there is any limit to share now
// or later. Pools need it as their backer only if so.
func (s *Shared) Configure(sharing Sharing) (active bool) {
	s.mu.Lock()
	s.sharing = sharing
	active = sharing.TreeLimit != 0 || sharing.Cgroups != nil && len(sharing.Cgroups.Groups()) > 0
	if active && s.beat == nil {
		s.beat = time.AfterFunc(ledger.Beat, s.keepBeat)
	} else if !active && s.beat != nil {
		s.beat.Stop()
		s.beat = nil
	}
	s.settle() // credit that was given under other limits
	s.mu.Unlock()
	s.Refresh()
	return active
}

// Include counts a further pool of memory that is the host's, such as a pinned one.
func (s *Shared) Include(p *pool.Pool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.pools, p) {
		s.pools = append(s.pools, p)
	}
}

// Limited reports whether there is a limit now.
func (s *Shared) Limited() bool { return s != nil && s.limited.Load() }

// InCgroup reports whether there is one that counts all memory, and kills.
func (s *Shared) InCgroup() bool { return s != nil && s.kernel.Load() }

// Refresh looks for limits that have appeared, changed or gone.
func (s *Shared) Refresh() {
	if s == nil {
		return
	}
	s.mu.Lock()
	s.discover()
	limited, kernel := len(s.bounds) > 0, s.hasCgroup()
	wasLimited, wasKernel := s.limited.Swap(limited), s.kernel.Swap(kernel)
	s.mu.Unlock()
	if limited != wasLimited || kernel != wasKernel {
		s.changed()
	}
}

// discover needs s.mu, as do the functions below that do not take it.
func (s *Shared) discover() {
	var found []*bound
	keep := func(name string, group *cgroup.Group, limit int64) {
		b := &bound{name: name, group: group}
		if i := slices.IndexFunc(s.bounds, func(old *bound) bool { return old.name == name }); i >= 0 {
			b = s.bounds[i]
		}
		if b.limit = cmp.Or(limit, b.limit); b.limit != 0 && !slices.ContainsFunc(found, func(other *bound) bool { return other.name == name }) {
			found = append(found, b)
		}
	}
	if s.sharing.Cgroups != nil {
		for _, group := range s.sharing.Cgroups.Groups() {
			limit, err := group.Limit()
			if err != nil {
				s.warn("a cgroup's limit cannot be read, so the last that was holds", err)
			} else if limit == 0 {
				continue
			}
			id, _ := group.ID()
			keep("cgroup-"+id, &group, limit)
		}
	}
	if s.sharing.TreeLimit != 0 {
		keep("tree-"+s.sharing.Tree, nil, s.sharing.TreeLimit)
	}
	for _, b := range s.bounds {
		if !slices.Contains(found, b) {
			b.close()
		}
	}
	s.bounds = found
	for _, b := range s.bounds {
		if b.ledger == nil || !b.ledger.Intact() {
			s.join(b)
		}
	}
}

func (s *Shared) hasCgroup() bool {
	return slices.ContainsFunc(s.bounds, func(b *bound) bool { return b.group != nil })
}

func (s *Shared) join(b *bound) {
	if b.former == nil {
		b.former, b.ledger = b.ledger, nil
	} else if b.ledger != nil {
		b.ledger.Close()
	}
	b.counted = 0
	var err error
	if b.ledger, err = ledger.Open(s.sharing.Folder, b.name, s.serve); err != nil {
		s.warn(cannotShare, err)
		return
	}
	slog.Debug("ortshim: sharing a limit", "ledger", b.name, "bytes", b.limit)
	s.settle()
	s.publish()
}

const cannotShare = "the limit cannot be shared with other processes, so this one keeps to its part of it"

func (s *Shared) warn(what string, why error) {
	if !s.warned[what] {
		s.warned[what] = true
		slog.Warn("ortshim: "+what, "cause", why)
	}
}

// keepBeat does what no event calls for.
func (s *Shared) keepBeat() {
	s.Refresh()
	s.mu.Lock()
	if s.beat != nil {
		s.beat.Reset(ledger.Beat)
	}
	if s.revoke(); s.grants.unwritten > slack { // less is not worth a look until memory is short
		s.settle()
	}
	s.publish()
	if spare, _ := s.spare(false); spare < 0 { // the limit has fallen, or the program has grown
		s.shrink()
	}
	s.mu.Unlock()
	s.serve()
}

// serve does what a neighbour may have rung for.
func (s *Shared) serve() {
	if s.Limited() {
		s.answer()
		s.queue.poll()
	}
}

// publish brings the process's entry up to date, in every ledger.
func (s *Shared) publish() {
	s.measure()
	for _, b := range s.bounds {
		if b.ledger == nil {
			continue
		}
		if err := b.ledger.Write(s.entry); err != nil {
			s.warn(cannotShare, err)
			b.close()
		}
	}
}

func (s *Shared) measure() {
	m := ledger.Memory{Held: s.grants.asked, Unwritten: s.grants.unwritten, Resident: s.grants.resident}
	for _, p := range s.pools {
		level := p.Level()
		m.Held, m.InUse = m.Held+int64(level.Committed+level.Credit), m.InUse+int64(level.InUse)
		m.Weights, m.Activity = m.Weights+int64(level.Weights), m.Activity+int64(level.Activity)
	}
	m.Inherited = min(s.entry.Inherited, m.Weights)
	m.Held, m.InUse, m.Weights = m.Held-m.Inherited, m.InUse-m.Inherited, m.Weights-m.Inherited
	s.entry.Memory = m
}

// survey reads a bound, and asks the kernel if its last answer is older than fresh.
func (s *Shared) survey(b *bound, own ledger.Entry, fresh time.Duration) sum {
	all := b.read(own)
	if ledger.Now()-b.counted >= int64(fresh) {
		if b.count(all, own); b.parts != 0 {
			s.warn(cannotShare, errors.New("a neighbour has another version of ortshim, or its entry is damaged"))
		}
	}
	return all
}

// Asking the kernel takes longer than a small run, and admission can do with less.
const freshEnough = 50 * time.Millisecond

func (s *Shared) look(own ledger.Work) outlook {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.measure()
	entry, o := s.entry, outlookOf(unlimited, 0, own)
	entry.Work = own
	for _, b := range s.bounds {
		one := b.look(s.survey(b, entry, freshEnough), entry)
		o.room, o.soon, o.atBest = min(o.room, one.room), min(o.soon, one.soon), min(o.atBest, one.atBest)
		o.all.Running, o.all.Alone = max(o.all.Running, one.all.Running), o.all.Alone|one.all.Alone
		o.all.Started, o.activity = o.all.Started+one.all.Started-own.Started, o.activity+one.activity
		o.all.First = min(cmp.Or(o.all.First, one.all.First), cmp.Or(one.all.First, o.all.First))
	}
	return o
}

func (s *Shared) tell(own ledger.Work) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.entry.Work
	if s.entry.Work = own; own.Running == 0 {
		s.grants.heap.forget(nil)
	}
	s.publish()
	// A process that waits wakes those that run, which so learn to wake it in turn. It also
	// wakes those with open outputs, which do not otherwise notice when these close.
	loosened := own.Running < before.Running || before.First != 0 && own.First != before.First
	arrived, now := own.First != 0 && before.First == 0, ledger.Now()
	curious := own.First != 0 && now-s.nudged > int64(grace/4)
	if curious {
		s.nudged = now
	}
	for _, b := range s.bounds {
		b.ring(func(n ledger.Neighbour) bool {
			return loosened && n.First != 0 || arrived && n.Running > 0 || curious && n.InUse-n.Weights-n.Holding >= provider.PageSize
		})
	}
}

// Limit returns how much a pool could hold beside the blocks of all the others.
func (s *Shared) Limit(p *pool.Pool) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.bounds) == 0 {
		return 0
	}
	s.measure()
	level, free := p.Level(), int64(unlimited)
	for _, b := range s.bounds {
		all := s.survey(b, s.entry, freshEnough)
		free = min(free, b.share(b.capacity(b.least, false)-all.InUse, s.entry.InUse))
	}
	return uint64(max(int64(level.InUse)+free, int64(level.Committed), 1))
}
