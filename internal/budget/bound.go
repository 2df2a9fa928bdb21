package budget

import (
	"fmt"
	"os"
	"slices"

	"github.com/ortshim/go-ortshim/internal/budget/ledger"
	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/internal/sys/cgroup"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
)

// A bound is one limit that several processes are under: a cgroup's, which the kernel
// counts, or a process tree's, which is on the sum of its pools.
type bound struct {
	name  string        // of its ledger
	group *cgroup.Group // nil for a tree
	limit int64

	ledger     *ledger.Ledger // nil while there can be none
	former     *ledger.Ledger // one that was deleted, until all have left it
	neighbours []ledger.Neighbour
	// parts is how many processes must each keep to a part of the limit, for want of a
	// ledger that they can all read. It is zero while there is one.
	parts int64

	// These are as of the last count, which was at counted.
	counted int64
	mapped  int64
	// What a cgroup holds outside the pools is between least and most, since it is not
	// known how much of their pages has been written.
	least, most int64
}

// treeParts is a guess at the processes of a tree that cannot be counted.
const treeParts = 4

// A sum is what all the processes under a bound hold and do.
type sum struct {
	ledger.Memory
	ledger.Work
	members int64
}

// read reads the ledger, and sums it with the process's own entry. A silent neighbour
// cannot let go of anything, and has no work that others should wait for.
func (b *bound) read(own ledger.Entry) sum {
	if b.neighbours = nil; b.ledger != nil {
		b.neighbours = b.ledger.Read()
	}
	b.addStragglers(own.ID)
	s := sum{own.Memory, own.Work, 1}
	s.First, s.Inherited = 0, 0
	b.adopt(&s, own, own.ID)
	for _, n := range b.neighbours {
		if n.Silent {
			n.InUse, n.Work = n.Held, ledger.Work{Started: n.Started}
			if n.Unwritten > 0 && n.Resident > 0 && n.Process > 0 { // nor say how much it has written since
				n.Unwritten -= min(max(vm.Anonymous(n.Process)-n.Resident, 0), n.Unwritten)
			}
		}
		s.Held, s.InUse, s.Weights = s.Held+n.Held, s.InUse+n.InUse, s.Weights+n.Weights
		s.Unwritten, s.Activity, s.members = s.Unwritten+n.Unwritten, s.Activity+n.Activity, s.members+1
		s.Running, s.Alone, s.Started = s.Running+n.Running, s.Alone|n.Alone, s.Started+n.Started
		s.Holding, s.Expected, s.Scratch = s.Holding+n.Holding, s.Expected+n.Expected, s.Scratch+n.Scratch
		if n.First != 0 && (s.First == 0 || n.First < s.First) {
			s.First = n.First
		}
		b.adopt(&s, n.Entry, own.ID)
	}
	s.Held, s.InUse, s.Weights = s.Held+s.Inherited, s.InUse+s.Inherited, s.Weights+s.Inherited
	return s
}

// addStragglers adds the neighbours that are only in the former ledger.
func (b *bound) addStragglers(self int64) {
	if b.former == nil {
		return
	}
	moved := len(b.neighbours)
	for _, n := range b.former.Read() {
		if n.ID != self && !slices.ContainsFunc(b.neighbours[:moved], func(m ledger.Neighbour) bool { return m.ID == n.ID }) {
			b.neighbours = append(b.neighbours, n)
		}
	}
	if len(b.neighbours) == moved {
		b.former.Close()
		if b.former = nil; b.ledger != nil {
			b.ledger.Intact() // takes its locks again, if the two were one file
		}
	}
}

// adopt counts, once for all its children, the weights of a parent that has ended.
func (b *bound) adopt(s *sum, child ledger.Entry, self int64) {
	if child.Inherited > s.Inherited && child.Parent != self &&
		!slices.ContainsFunc(b.neighbours, func(n ledger.Neighbour) bool { return n.ID == child.Parent }) {
		s.Inherited = child.Inherited
	}
}

// count asks the kernel what a cgroup holds. It must follow the read that gave s: a
// neighbour that no longer counts some bytes as unwritten has by then written them.
func (b *bound) count(s sum, own ledger.Entry) {
	b.counted, b.parts = ledger.Now(), 0
	if b.ledger == nil || slices.ContainsFunc(b.neighbours, func(n ledger.Neighbour) bool { return n.Stranger }) {
		if b.parts = max(treeParts, s.members); b.group != nil {
			b.parts = max(int64(b.group.Processes()), s.members)
		}
	}
	if b.group == nil {
		return
	}
	usage, err := b.group.Usage()
	if err != nil { // as in a sandbox that shows only the limit
		usage.Fixed = vm.Anonymous(os.Getpid()) + s.Held - own.Held
	}
	b.least, b.mapped = usage.Fixed-s.Held, usage.Mapped
	b.most = b.least + s.Unwritten
}

// capacity returns how much the pools may hold, if the rest is outside bytes.
//
// The kernel must always be left a little for page tables and code. Work that runs
// beside other work also leaves room for mapped files, and for what the program
// allocates by itself. Work that runs alone may use that, rather than be refused.
func (b *bound) capacity(outside int64, alone bool) int64 {
	if b.group == nil {
		return b.limit
	}
	spare, margin := b.limit-outside, max(b.limit/50, provider.PageSize)
	if !alone {
		margin = max(margin, min(b.limit/10, spare/4))
		// Not all that is mapped is weights. A large index must not put every run in single file.
		margin += min(b.mapped, max(spare-margin, 0)*3/4)
	}
	return spare - margin
}

// share returns how much of some free bytes a process that holds own may take.
func (b *bound) share(free, own int64) int64 {
	if b.parts == 0 {
		return free
	}
	return min(free, (free+own)/b.parts-own)
}

// spare returns what is left once all that has been granted is used.
func (b *bound) spare(s sum, own ledger.Entry, alone bool) int64 {
	held := own.Held
	if b.group != nil {
		held = max(held, own.Unwritten)
	}
	return b.share(b.capacity(b.most, alone)-s.Held, held)
}

func (b *bound) look(s sum, own ledger.Entry) outlook {
	o := outlookOf(b.share(b.capacity(b.least, true)-s.InUse, own.InUse), s.InUse-s.Weights, s.Work)
	o.room = b.share(b.capacity(b.most, false)-s.InUse, own.InUse) - s.Expected - slack*(s.Running+1)
	o.all.First, o.activity = s.First, s.Activity
	if b.group != nil {
		o.soon, o.atBest = o.soon+s.Scratch, o.atBest+s.Scratch
	}
	return o
}

// refusal explains why the bound has no room, once the request has been taken back.
func (b *bound) refusal(s sum) error {
	format := func(bytes int64) string { return bytesize.Format(uint64(max(bytes, 0))) }
	detail := fmt.Sprintf("that is shared (%s in the pools of %d processes)", format(s.Held), s.members)
	if b.group != nil {
		detail = fmt.Sprintf("of the cgroup (%s in the pools of %d processes, and %s outside them)", format(s.Held), s.members, format(b.least))
	}
	if b.parts > 1 {
		detail += fmt.Sprintf(", of which this process keeps to one part in %d", b.parts)
	}
	return pool.OverLimit(pool.OfBacker, uint64(b.limit), detail+"; release tensors or raise the limit")
}

// ring wakes the neighbours that are of some kind and can hear, and says if there were any.
func (b *bound) ring(wanted func(ledger.Neighbour) bool) (some bool) {
	for _, n := range b.neighbours {
		if b.ledger != nil && !n.Silent && wanted(n) {
			b.ledger.Ring(n.Seat)
			some = true
		}
	}
	return some
}

func (b *bound) close() {
	if b.ledger != nil {
		b.ledger.Close()
	}
	if b.former != nil {
		b.former.Close()
	}
	b.ledger, b.former, b.neighbours, b.counted = nil, nil, nil, 0
}
