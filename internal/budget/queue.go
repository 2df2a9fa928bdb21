package budget

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
)

// A ticket stands for one piece of work in one queue. It may be used again once
// the work has left.
type ticket struct {
	// need is the most bytes that the work is expected to hold at once.
	need int64
	// held returns the bytes that it holds now.
	held func() int64

	number   uint64
	alone    bool
	crowded  bool          // other work ran beside it
	admitted chan struct{} // only while it waits
}

// A queue decides when work may start. It is safe for concurrent use.
//
// Invariant: if nothing is running, nothing is waiting. Work is admitted in
// order of arrival, and the head of the queue is admitted at the latest when
// all before it has left. So there is no deadlock and no starvation, whatever
// the estimates.
type queue struct {
	// room returns how many bytes of the budget are not held now.
	room func() int64
	// most is how much work may run at once, or zero for any amount.
	most int

	waits, retries, refusals atomic.Uint64

	mu      sync.Mutex
	issued  uint64
	running []*ticket
	waiting []*ticket // by number
}

// join puts work at the back of the queue, and reports whether it was admitted at
// once. If not, its channel closes when it is. Work that has left and must be done
// again alone keeps its place in the order.
func (q *queue) join(t *ticket, alone bool) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !alone {
		q.issued++
		t.number = q.issued
	}
	t.alone, t.crowded = alone, false
	place, _ := slices.BinarySearchFunc(q.waiting, t, func(a, b *ticket) int { return cmp.Compare(a.number, b.number) })
	if place == 0 && q.fits(t) {
		q.start(t)
		return true
	}
	t.admitted = make(chan struct{})
	q.waiting = slices.Insert(q.waiting, place, t)
	return false
}

// leave takes work out of the queue, whether it is running or waiting. It
// reports whether other work ran beside it.
func (q *queue) leave(t *ticket) (crowded bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := slices.Index(q.running, t); i >= 0 {
		q.running = slices.Delete(q.running, i, i+1)
	} else if i := slices.Index(q.waiting, t); i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
	for len(q.waiting) > 0 && q.fits(q.waiting[0]) {
		next := q.waiting[0]
		q.waiting[0], q.waiting = nil, q.waiting[1:]
		q.start(next)
		close(next.admitted)
	}
	return t.crowded
}

// Admission counts runs and loads.
type Admission struct {
	Waiting  int    `json:"waiting"`  // in the queue for this limit now
	Waits    uint64 `json:"waits"`    // that had to wait
	Retries  uint64 `json:"retries"`  // that were refused memory beside others, and done again alone
	Refusals uint64 `json:"refusals"` // that failed for lack of memory
}

func (q *queue) admission() Admission {
	q.mu.Lock()
	defer q.mu.Unlock()
	return Admission{len(q.waiting), q.waits.Load(), q.retries.Load(), q.refusals.Load()}
}

func (q *queue) fits(t *ticket) bool {
	if len(q.running) == 0 {
		return true
	}
	if t.alone || q.running[0].alone || len(q.running) == q.most {
		return false
	}
	room := q.room()
	for _, other := range q.running {
		room -= max(other.need-other.held(), 0)
	}
	return t.need <= room
}

func (q *queue) start(t *ticket) {
	if len(q.running) > 0 {
		t.crowded, q.running[0].crowded = true, true // any others are already
	}
	q.running = append(q.running, t)
}
