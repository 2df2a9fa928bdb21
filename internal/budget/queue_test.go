package budget

import (
	"math"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ortshim/go-ortshim/internal/budget/ledger"
	_ "github.com/ortshim/go-ortshim/internal/tool/testenv/seeded"
)

// A fakeLimit is of size bytes, which only a queue's own work and open outputs take.
type fakeLimit struct {
	size    int64
	outputs atomic.Int64
	told    []ledger.Work
}

func (l *fakeLimit) look(own ledger.Work) outlook {
	loose := own.Holding + l.outputs.Load()
	return outlookOf(l.size-loose, loose, own)
}

func (l *fakeLimit) tell(own ledger.Work) { l.told = append(l.told, own) }

func newQueue(t *testing.T, size, outputs int64) (*queue, *fakeLimit) {
	l := &fakeLimit{size: size}
	l.outputs.Store(outputs)
	q := &queue{limit: l, grain: 1}
	t.Cleanup(func() { abandon(q) })
	return q, l
}

// abandon keeps a queue from polling for ever.
func abandon(q *queue) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = nil
}

func needing(need int64) *ticket {
	return &ticket{need: need, holds: func() (int64, int64) { return 0, 0 }}
}

// retried is for work that has been refused, and so is known to need that much.
func retried(need int64) *ticket {
	t := needing(need)
	t.alone = true
	return t
}

func await(t *testing.T, k *ticket) {
	t.Helper()
	select {
	case <-k.admitted:
	case <-time.After(time.Minute):
		require.Fail(t, "it is still waiting")
	}
}

// enter returns once the work has stopped waiting.
func enter(t *testing.T, q *queue, k *ticket) {
	t.Helper()
	if !q.join(k, false) {
		await(t, k)
	}
}

// A job is the model's view of a ticket.
type job struct {
	ticket         ticket
	order          int
	need, held     int64
	running, alone bool
}

func TestQueueMatchesModel(t *testing.T) {
	const budget = 100
	rapid.Check(t, func(t *rapid.T) {
		var jobs []*job // in order of arrival
		limit := &fakeLimit{size: budget}
		q := &queue{most: rapid.IntRange(0, 4).Draw(t, "most"), grain: 1, limit: limit}
		defer abandon(q)
		only := func(running bool) []*job {
			return slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.running != running })
		}
		// settle admits, in the model, all that may start now.
		settle := func() {
			for _, next := range only(false) {
				others, need, exclusive := only(true), next.need, next.alone
				for _, j := range others {
					need, exclusive = need+max(j.need, j.held), exclusive || j.alone
				}
				if len(others) > 0 && (exclusive || need > budget || len(others) == q.most) {
					return
				}
				next.running = true
			}
		}
		pick := func(t *rapid.T, running bool) *job {
			some := only(running)
			if len(some) == 0 {
				t.Skip("none")
			}
			return some[rapid.IntRange(0, len(some)-1).Draw(t, "job")]
		}
		remove := func(j *job) {
			q.leave(&j.ticket, j.held)
			jobs = slices.DeleteFunc(jobs, func(other *job) bool { return other == j })
			settle()
		}
		add := func(j *job, admitted bool) {
			jobs = append(jobs, j)
			slices.SortFunc(jobs, func(a, b *job) int { return a.order - b.order })
			settle()
			require.Equal(t, j.running, admitted)
		}

		arrivals := 0
		t.Repeat(map[string]func(*rapid.T){
			"join": func(t *rapid.T) {
				arrivals++
				j := &job{order: arrivals}
				j.ticket.need, j.ticket.holds = rapid.Int64Range(0, 120).Draw(t, "need"), func() (int64, int64) { return j.held, 0 }
				if j.ticket.need <= budget { // a larger guess counts for nothing
					j.need = j.ticket.need
				}
				add(j, q.join(&j.ticket, false))
			},
			"allocate": func(t *rapid.T) {
				j, bytes := pick(t, true), rapid.Int64Range(0, 30).Draw(t, "bytes")
				q.mu.Lock() // the queue polls
				defer q.mu.Unlock()
				j.held += bytes
			},
			"finish": func(t *rapid.T) {
				j := pick(t, true)
				if remove(j); rapid.Bool().Draw(t, "again") {
					j.running, j.held, j.alone, j.ticket.alone = false, 0, true, true
					add(j, q.join(&j.ticket, true))
				}
			},
			"give up": func(t *rapid.T) { remove(pick(t, false)) },
			"poll":    func(*rapid.T) { q.poll() },
			"": func(t *rapid.T) {
				q.mu.Lock()
				defer q.mu.Unlock()
				running, waiting := only(true), only(false)
				require.Equal(t, [2]int{len(running), len(waiting)}, [2]int{len(q.running), len(q.waiting)})
				require.False(t, len(running) == 0 && len(waiting) > 0)
				var first int64
				for i, j := range slices.Backward(waiting) {
					require.Same(t, &j.ticket, q.waiting[i])
					first = j.ticket.number
				}
				if len(limit.told) > 0 {
					told := limit.told[len(limit.told)-1]
					require.Equal(t, [2]int64{int64(len(running)), first}, [2]int64{told.Running, told.First})
				}
			},
		})
	})
}

func TestLeavingWakesAWaiter(t *testing.T) {
	q, _ := newQueue(t, 10, 0)
	first, second := needing(8), needing(8)
	require.True(t, q.join(first, false))
	require.False(t, q.join(second, false))
	go q.leave(first, 0)
	await(t, second)
}

func TestLightWorkOvertakesAndIsNotPublished(t *testing.T) {
	q, limit := newQueue(t, 100*heavy, 0)
	var held atomic.Int64
	light := &ticket{need: 1, light: true, holds: func() (int64, int64) { return held.Load(), 0 }}
	require.True(t, q.join(light, false))
	q.leave(light, heavy-1)
	require.Empty(t, limit.told)

	require.True(t, q.join(light, false))
	q.leave(light, heavy)
	require.Equal(t, []ledger.Work{{Started: 1}}, limit.told, "unless it turns out heavy")

	first, second := retried(1), retried(1)
	require.True(t, q.join(first, false))
	require.False(t, q.join(second, false))
	require.True(t, q.join(light, false))
	held.Store(heavy)
	q.leave(first, 0)
	require.Equal(t, 1, q.length(), "it is waited for while it holds much")
	held.Store(heavy - 1)
	await(t, second)
}

func TestAnEstimateThatCanNeverFitHoldsUpNobody(t *testing.T) {
	q, _ := newQueue(t, 100, 10)
	for _, need := range []int64{40, 101, math.MaxInt64, 50} {
		require.True(t, q.join(needing(need), false), need)
	}
	require.False(t, q.join(needing(100), false), "one that may fit does wait")
}

func TestWaitingForOpenOutputs(t *testing.T) {
	override(t, &linger, 5*grace)
	for name, tc := range map[string]struct {
		need, inputs int64
		alone        bool
		least        time.Duration // or zero for no wait
		gaveUp       bool
	}{
		"work that fits beside them":     {need: 40, alone: true},
		"a guess goes ahead":             {need: 41, least: grace},
		"a known need gives up":          {need: 41, alone: true, least: linger, gaveUp: true},
		"they are the work's own inputs": {need: 41, inputs: 60, alone: true},
	} {
		t.Run(name, func(t *testing.T) {
			q, _ := newQueue(t, 100, 60)
			k, start := needing(tc.need), time.Now()
			k.inputs, k.alone = tc.inputs, tc.alone
			require.Equal(t, tc.least == 0, q.join(k, false))
			if tc.least != 0 {
				await(t, k)
			}
			require.GreaterOrEqual(t, time.Since(start), tc.least)
			require.Equal(t, tc.gaveUp, k.gaveUp)
			require.Equal(t, tc.gaveUp, q.outlook(nil).all.Running == 0)
		})
	}
}

func TestWorkThatFitsPassesAHeadThatWaitsForOutputs(t *testing.T) {
	override(t, &linger, time.Hour)
	q, limit := newQueue(t, 100, 60)
	head, start := retried(50), time.Now()
	require.False(t, q.join(head, false))
	passer := needing(10)
	enter(t, q, passer)
	require.GreaterOrEqual(t, time.Since(start), grace)
	require.Equal(t, 1, q.length())

	limit.outputs.Store(0)
	later := needing(10)
	require.False(t, q.join(later, false), "the head has its place again")
	q.leave(passer, 0)
	await(t, head)
	require.False(t, head.gaveUp)
	require.Equal(t, 1, q.length())
}

func TestAHeadIsAdmittedWhenOutputsClose(t *testing.T) {
	override(t, &linger, time.Hour)
	q, limit := newQueue(t, 100, 60)
	head := retried(50)
	require.False(t, q.join(head, false))
	limit.outputs.Store(50)
	await(t, head)
	require.False(t, head.gaveUp)
}

// override changes a wait until the test ends.
func override(t *testing.T, wait *time.Duration, to time.Duration) {
	before := *wait
	*wait = to
	t.Cleanup(func() { *wait = before })
}

func TestHistory(t *testing.T) {
	var h history
	require.Zero(t, h.estimate(1000))

	h.record(1024, 8192)
	h.record(1<<20, 1<<30)
	require.EqualValues(t, 8192, h.estimate(1024))
	require.EqualValues(t, 4*8192, h.estimate(4096), "in proportion to the nearest")
	require.EqualValues(t, 1<<29, h.estimate(1<<19))
	require.Positive(t, h.estimate(math.MaxInt64))
	require.Positive(t, h.estimate(-1))

	h.record(1024, 1<<30)
	h.record(1024, 8192)
	require.InEpsilon(t, 1<<30, h.estimate(1024), 0.02, "the largest counts")
	for range 2000 {
		h.record(1024, 8192)
	}
	require.EqualValues(t, 8192, h.estimate(1024), "but not for ever")
}
