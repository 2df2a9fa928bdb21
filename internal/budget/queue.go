package budget

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ortshim/go-ortshim/internal/budget/ledger"
)

// A limit is what a queue admits work under. The queue's lock is held in each call.
type limit interface {
	// look says how the limit stands, given the queue's own work.
	look(own ledger.Work) outlook
	// tell is given the queue's work whenever that may have changed.
	tell(own ledger.Work)
}

const unlimited = 1 << 60

// An outlook says how many bytes a limit has for more work.
type outlook struct {
	room   int64 // now, once the running work has taken what it is expected to
	soon   int64 // once that work has ended
	atBest int64 // once outputs and other tensors have been closed too

	// all is the work of every process under the limit, but its First is only others'.
	all      ledger.Work
	activity int64 // changes while that work goes on
}

// outlookOf is for a limit that has free bytes now, and would have loose more if only
// weights were left.
func outlookOf(free, loose int64, all ledger.Work) outlook {
	o := outlook{room: free - all.Expected, soon: free + all.Holding, atBest: free + max(loose, all.Holding), all: all}
	o.all.First = 0
	return o
}

// A ticket stands for one piece of work in one queue. It may be used again once
// the work has left.
type ticket struct {
	// need is the most bytes that the work is expected to hold at once.
	need int64
	// least is what it is known to need.
	least int64
	// inputs is how many bytes of the limit its inputs take. Unless it is alone, that
	// is only the most that they may, since they need not be in the pool.
	inputs int64
	// holds returns the bytes that it holds now, in the pool and outside it.
	holds func() (pooled, scratch int64)
	// alone says that the work has been refused memory here, so need is no guess.
	alone bool
	// light work is not worth a wait, nor a word to other processes.
	light bool

	number   int64         // when it arrived
	admitted chan struct{} // only while it waits
	blocked  int64         // since when open outputs alone have kept it waiting, or zero
	gaveUp   bool          // on those, and left the queue
	began    outlook       // as it was admitted
}

const (
	// heavy is how much work must hold to matter to other work.
	heavy = 256 << 10
	// grace is how long open outputs may keep the whole queue waiting.
	grace = 20 * time.Millisecond
)

// linger is how long work that needs their memory waits for open outputs. Its own
// caller may be the one who holds them.
var linger = 5 * time.Second

// A queue decides when work may start. It is safe for concurrent use.
//
// Invariant: work is admitted in order of arrival, over all the processes that share
// the limit, and the first in line at the latest when all before it has left. So there
// is no deadlock and no starvation, whatever the estimates. Only light work overtakes,
// and work that fits beside outputs for which the first has waited out its grace.
//
// Two processes can each admit work at the same instant. That costs a retry at worst,
// since it is not the queue that holds the limit.
type queue struct {
	limit limit
	// grain is the least memory that can make a difference under the limit.
	grain int64
	// most is how much work may run at once, or zero for any amount.
	most int

	mu      sync.Mutex
	last    int64 // number
	started int64
	running []*ticket
	waiting []*ticket // by number
	weighed bool      // light work counted in what the limit was last told
	timer   *time.Timer
}

// join puts work at the back of the queue, and reports whether it was admitted at
// once. If not, its channel closes when it is. Work that is being done again keeps
// its place in the order.
func (q *queue) join(t *ticket, again bool) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	t.admitted, t.blocked, t.gaveUp = nil, 0, false
	if t.light {
		t.number, q.running = 0, append(q.running, t)
		return true
	}
	if !again || t.number == 0 {
		q.last = max(q.last+1, ledger.Now())
		t.number = q.last
	}
	place, _ := slices.BinarySearchFunc(q.waiting, t, func(a, b *ticket) int { return cmp.Compare(a.number, b.number) })
	q.waiting = slices.Insert(q.waiting, place, t)
	if q.admit(); !slices.Contains(q.waiting, t) {
		return true
	}
	t.admitted = make(chan struct{})
	return false
}

// leave takes work out of the queue, whether it is running or waiting. Peak is the
// most that it held.
func (q *queue) leave(t *ticket, peak int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	is := func(other *ticket) bool { return other == t }
	q.running, q.waiting = slices.DeleteFunc(q.running, is), slices.DeleteFunc(q.waiting, is)
	if t.light && peak >= heavy {
		q.started++
	} else if t.light && !q.weighed {
		return
	}
	q.admit()
}

// poll admits the work that a change outside the queue lets in.
func (q *queue) poll() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.admit()
}

// outlook leaves out one piece of running work, or none for nil.
func (q *queue) outlook(except *ticket) outlook {
	q.mu.Lock()
	defer q.mu.Unlock()
	own, _ := q.work(except)
	return q.limit.look(own)
}

func (q *queue) length() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting)
}

// work sums up what is running. Light work counts only if together it holds much.
func (q *queue) work(except *ticket) (w ledger.Work, weighed bool) {
	var light int64
	for _, t := range q.running {
		if t == except {
			continue
		}
		pooled, scratch := t.holds()
		if w.Holding += max(pooled, 0); t.light {
			light += max(pooled, 0)
			continue
		}
		w.Running, w.Expected, w.Scratch = w.Running+1, w.Expected+max(t.need-pooled, 0), w.Scratch+scratch
		if t.alone {
			w.Alone = 1
		}
	}
	if weighed = light >= max(q.grain, heavy); weighed {
		w.Running++
	}
	w.Started = q.started
	return w, weighed
}

// admit starts all the work that may start now. It needs q.mu.
func (q *queue) admit() {
	own, weighed := q.work(nil)
	if len(q.waiting) > 0 {
		first := q.choose(q.limit.look(own))
		own, weighed = q.work(nil)
		own.First = first
	}
	q.weighed = weighed
	q.limit.tell(own)
	if len(q.waiting) == 0 {
		return
	}
	// Nothing says when an output closes, or when a neighbour dies.
	pause := grace / 2
	if head := q.waiting[0]; head.blocked != 0 && ledger.Now()-head.blocked < int64(grace) {
		pause = time.Millisecond
	}
	if q.timer == nil {
		q.timer = time.AfterFunc(pause, q.poll)
	} else {
		q.timer.Reset(pause)
	}
}

// choose goes down the line, and returns the number of the work that holds it up.
func (q *queue) choose(o outlook) (first int64) {
	now, quiet := ledger.Now(), o.all.Running == 0
	q.waiting = slices.DeleteFunc(q.waiting, func(t *ticket) (leaves bool) {
		if !t.alone {
			t.inputs = min(t.inputs, o.atBest-o.soon)
		}
		if !t.alone && t.need+t.inputs > o.atBest {
			// It will be refused, or else the guess is wrong. Waiting helps only if it may fit.
			if t.need = 0; 0 < t.least && t.least <= o.soon {
				t.need = o.soon
			}
		}
		if t.need <= o.soon || t.need+t.inputs > o.atBest || o.atBest-o.soon < q.grain {
			t.blocked = 0
		} else if quiet && t.blocked == 0 {
			t.blocked = now
		}
		waited, blocked := time.Duration(now-t.blocked), quiet && t.blocked != 0
		switch {
		case blocked && t.alone && waited >= linger:
			t.gaveUp = true
		case blocked && t.alone && waited >= grace:
			return false
		case first != 0, o.all.First != 0 && o.all.First < t.number, blocked && waited < grace, !q.fits(t, o):
			first = cmp.Or(first, t.number)
			return false
		default:
			q.start(t, &o)
		}
		if t.admitted != nil {
			close(t.admitted)
		}
		return true
	})
	return first
}

func (q *queue) fits(t *ticket, o outlook) bool {
	return o.all.Running == 0 || !t.alone && o.all.Alone == 0 && t.need <= o.room && (q.most == 0 || len(q.running) < q.most)
}

func (q *queue) start(t *ticket, o *outlook) {
	q.started++
	o.all.Started++
	q.running, t.began = append(q.running, t), *o
	o.room -= t.need
	if o.all.Running++; t.alone {
		o.all.Alone = 1
	}
}

// Admission counts runs and loads.
type Admission struct {
	Waiting  int    `json:"waiting"`  // in the queue for this limit now
	Waits    uint64 `json:"waits"`    // that had to wait
	Retries  uint64 `json:"retries"`  // that were refused memory beside others, and done again alone
	Refusals uint64 `json:"refusals"` // that failed for lack of memory
}

// A tally is the part of an Admission that only grows.
type tally struct{ waits, retries, refusals atomic.Uint64 }

func (t *tally) admission(waiting int) Admission {
	return Admission{waiting, t.waits.Load(), t.retries.Load(), t.refusals.Load()}
}
