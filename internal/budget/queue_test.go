package budget

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "github.com/ortshim/go-ortshim/internal/tool/testenv/seeded"
)

// A job is the model's view of a ticket.
type job struct {
	ticket                  ticket
	order                   int
	held                    int64
	running, alone, crowded bool
}

func TestQueueMatchesModel(t *testing.T) {
	const budget = 100
	rapid.Check(t, func(t *rapid.T) {
		var jobs []*job // in order of arrival
		q := &queue{most: rapid.IntRange(0, 4).Draw(t, "most"), room: func() int64 {
			room := int64(budget)
			for _, j := range jobs {
				room -= j.held
			}
			return room
		}}
		// settle admits, in the model, all that may start now.
		settle := func() {
			for _, next := range jobs {
				if next.running {
					continue
				}
				others := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return !j.running })
				need, exclusive := next.ticket.need, next.alone
				for _, j := range others {
					need, exclusive = need+max(j.ticket.need, j.held), exclusive || j.alone
				}
				if len(others) > 0 && (exclusive || need > budget || len(others) == q.most) {
					return
				}
				for _, j := range others {
					j.crowded, next.crowded = true, true
				}
				next.running = true
			}
		}
		pick := func(t *rapid.T, running bool) *job {
			some := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.running != running })
			if len(some) == 0 {
				t.Skip("none")
			}
			return some[rapid.IntRange(0, len(some)-1).Draw(t, "job")]
		}
		remove := func(j *job) {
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
				j.ticket.need, j.ticket.held = rapid.Int64Range(0, 120).Draw(t, "need"), func() int64 { return j.held }
				add(j, q.join(&j.ticket, false))
			},
			"allocate": func(t *rapid.T) {
				j := pick(t, true)
				j.held += rapid.Int64Range(0, 30).Draw(t, "bytes")
			},
			"finish": func(t *rapid.T) {
				j := pick(t, true)
				j.held = 0
				require.Equal(t, j.crowded, q.leave(&j.ticket))
				remove(j)
				if j.crowded && rapid.Bool().Draw(t, "again") {
					j.running, j.alone, j.crowded = false, true, false
					add(j, q.join(&j.ticket, true))
				}
			},
			"give up": func(t *rapid.T) {
				j := pick(t, false)
				require.False(t, q.leave(&j.ticket))
				remove(j)
			},
			"": func(t *rapid.T) {
				running, waiting := len(q.running), q.admission().Waiting
				want := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return !j.running })
				require.Equal(t, [2]int{len(want), len(jobs) - len(want)}, [2]int{running, waiting})
				require.False(t, running == 0 && waiting > 0)
			},
		})
	})
}

func TestLeavingWakesAWaiter(t *testing.T) {
	q := &queue{room: func() int64 { return 10 }}
	none := func() int64 { return 0 }
	first, second := &ticket{need: 8, held: none}, &ticket{need: 8, held: none}
	require.True(t, q.join(first, false))
	require.False(t, q.join(second, false))
	go q.leave(first)
	<-second.admitted
	require.False(t, q.leave(second))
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
