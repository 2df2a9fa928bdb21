// Package budget decides when a piece of work may start, so that concurrent work
// fits in a budget of memory.
//
// Invariant: if nothing is running, nothing is waiting. Work is admitted in
// order of arrival, and the head of the queue is admitted at the latest when
// all before it has left. So there is no deadlock and no starvation, whatever
// the estimates.
package budget

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// A Ticket stands for one piece of work in one queue. It may be used again once
// the work has left.
type Ticket struct {
	// Need is the most bytes that the work is expected to hold at once.
	Need int64
	// Held returns the bytes that it holds now.
	Held func() int64

	number   uint64
	alone    bool
	crowded  bool          // other work ran beside it
	admitted chan struct{} // only while it waits
}

// A Queue admits work to one budget. It is safe for concurrent use.
type Queue struct {
	// Room returns how many bytes of the budget are not held now.
	Room func() int64
	// Most is how much work may run at once, or zero for any amount.
	Most int

	mu      sync.Mutex
	issued  uint64
	running []*Ticket
	waiting []*Ticket // by number
}

// Join puts work at the back of the queue, and reports whether it was admitted
// at once. If not, the caller must call [Queue.Wait].
func (q *Queue) Join(t *Ticket) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.issued++
	t.number, t.alone = q.issued, false
	return q.enqueue(t)
}

// Rejoin is Join for work that has left and must be done again. It keeps its
// place in the order, and will run alone.
func (q *Queue) Rejoin(t *Ticket) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	t.alone = true
	return q.enqueue(t)
}

func (q *Queue) enqueue(t *Ticket) bool {
	t.crowded = false
	place, _ := slices.BinarySearchFunc(q.waiting, t, func(a, b *Ticket) int { return cmp.Compare(a.number, b.number) })
	if place == 0 && q.fits(t) {
		q.start(t)
		return true
	}
	t.admitted = make(chan struct{})
	q.waiting = slices.Insert(q.waiting, place, t)
	return false
}

// Wait blocks until the work is admitted. If the context ends first, the work
// has left.
func (q *Queue) Wait(ctx context.Context, t *Ticket) error {
	select {
	case <-t.admitted:
		return nil
	case <-ctx.Done():
		q.Leave(t)
		return ctx.Err()
	}
}

// Leave takes work out of the queue, whether it is running or waiting. It
// reports whether other work ran beside it.
func (q *Queue) Leave(t *Ticket) (crowded bool) {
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

// Len returns how much work is running, and how much is waiting.
func (q *Queue) Len() (running, waiting int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.running), len(q.waiting)
}

func (q *Queue) fits(t *Ticket) bool {
	if len(q.running) == 0 {
		return true
	}
	if t.alone || q.running[0].alone || len(q.running) == q.Most {
		return false
	}
	room := q.Room()
	for _, other := range q.running {
		room -= max(other.Need-other.Held(), 0)
	}
	return t.Need <= room
}

func (q *Queue) start(t *Ticket) {
	if len(q.running) > 0 {
		t.crowded, q.running[0].crowded = true, true // any others are already
	}
	q.running = append(q.running, t)
}
