package budget

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
)

// Under a limit of 100 MiB, two small demands fit together and two large ones do not.
var (
	small, large = Demand{Bytes: 1 << 20, Load: true}, Demand{Bytes: 60 << 20, Load: true}
	errRefused   = fmt.Errorf("allocate: %w", provider.ErrOutOfMemory)
)

func yes() bool { return true }

func newBudget(t *testing.T, limit uint64) *Budget {
	p, err := pool.Host() // a scope has room for only so many pools
	require.NoError(t, err)
	b := New(p)
	require.NoError(t, b.Configure(pool.Settings{Limit: limit}))
	return b
}

// newRuns returns an account, and three runs that are charged to it.
func newRuns(t *testing.T, b *Budget, concurrency int) (a *Account, first, second, third *Run) {
	a = b.NewAccount(0, concurrency)
	t.Cleanup(a.Close)
	run := func() *Run {
		r, err := NewRun([]*Account{a})
		require.NoError(t, err)
		t.Cleanup(r.Close)
		return r
	}
	return a, run(), run(), run()
}

// requireWaiting also makes a Wait that ends without admission.
func requireWaiting(t *testing.T, r *Run) {
	t.Helper()
	select { // Wait would choose at random if both were ready
	case <-r.stops[r.next].ticket.admitted:
		require.Fail(t, "it has been admitted")
	default:
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, r.Wait(ended), context.Canceled)
}

func TestRunsKeepTheirPlaceWhenAWaitEnds(t *testing.T) {
	b := newBudget(t, 100<<20)
	a, first, second, third := newRuns(t, b, 0)
	require.True(t, first.Begin(large))
	require.False(t, second.Begin(large))
	require.False(t, third.Begin(large))
	requireWaiting(t, second)
	require.Equal(t, Admission{Waiting: 2, Waits: 2}, b.Admission())

	first.End(nil)
	require.NoError(t, second.Wait(t.Context()))
	requireWaiting(t, third)
	second.End(nil)
	require.NoError(t, third.Wait(t.Context()))
	third.End(nil)
	require.Equal(t, Admission{Waits: 2}, b.Admission())
	require.Equal(t, Admission{Waits: 2}, a.Admission())
}

func TestNoRunOvertakesUntilTheOneAheadGivesUp(t *testing.T) {
	_, first, second, third := newRuns(t, newBudget(t, 100<<20), 0)
	require.True(t, first.Begin(large))
	require.False(t, second.Begin(large))
	require.False(t, third.Begin(small))
	second.End(context.Canceled)
	require.NoError(t, third.Wait(t.Context()))
}

func TestARefusedRunIsRetriedAloneAndOnce(t *testing.T) {
	b := newBudget(t, 100<<20)
	a, other, refused, later := newRuns(t, b, 0)
	require.True(t, other.Begin(small))
	require.True(t, refused.Begin(small))
	require.True(t, refused.Retry(errRefused, yes))
	requireWaiting(t, refused)
	require.False(t, later.Begin(small))

	other.End(nil)
	require.NoError(t, refused.Wait(t.Context()))
	requireWaiting(t, later)
	require.False(t, refused.Retry(errRefused, yes))
	refused.End(errRefused)
	require.NoError(t, later.Wait(t.Context()))
	later.End(nil)
	require.Equal(t, Admission{Waits: 2, Retries: 1, Refusals: 1}, b.Admission())
	require.Equal(t, b.Admission(), a.Admission())
}

func TestWhatIsRetried(t *testing.T) {
	for name, tc := range map[string]struct {
		other      Demand // that is going on at the start, if any
		err        error
		repeatable bool
		want       Admission
	}{
		"refused beside other work": {small, errRefused, true, Admission{Retries: 1}},
		"refused after a wait":      {large, errRefused, true, Admission{Waits: 1, Retries: 1}},
		"refused alone":             {Demand{}, errRefused, true, Admission{Refusals: 1}},
		"not repeatable":            {small, errRefused, false, Admission{Refusals: 1}},
		"another failure":           {small, errors.New("bad shape"), true, Admission{}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBudget(t, 100<<20)
			_, other, r, _ := newRuns(t, b, 0)
			if tc.other.Bytes > 0 {
				other.Begin(tc.other)
			}
			r.Begin(large)
			if tc.other.Bytes > 0 {
				other.End(nil)
			}
			require.NoError(t, r.Wait(t.Context()))
			if r.Retry(tc.err, func() bool { return tc.repeatable }) {
				tc.err = r.Wait(t.Context())
			}
			r.End(tc.err)
			require.Equal(t, tc.want, b.Admission())
		})
	}
}

func TestNestedWorkNeverWaits(t *testing.T) {
	b := newBudget(t, 100<<20)
	a, outer, inner, _ := newRuns(t, b, 1)
	require.True(t, outer.Begin(large))
	require.NoError(t, outer.Scope.Do(func() error {
		require.True(t, inner.Begin(large))
		defer inner.End(nil)
		return inner.Wait(t.Context())
	}))
	require.Zero(t, a.Admission())
	require.Zero(t, b.Admission())
	require.False(t, inner.Begin(large), "the outer work still has its place")
}

func TestARunThatWaitsInTwoQueuesCountsOnceInEach(t *testing.T) {
	b := newBudget(t, 100<<20)
	_, stranger, _, _ := newRuns(t, b, 0)
	a, first, second, _ := newRuns(t, b, 1)
	require.True(t, stranger.Begin(large))
	require.True(t, first.Begin(small))
	require.False(t, second.Begin(large))
	require.Equal(t, Admission{Waiting: 1, Waits: 1}, a.Admission())
	require.Zero(t, b.Admission())

	first.End(nil)
	result := make(chan error)
	go func() { result <- second.Wait(t.Context()) }()
	require.Eventually(t, func() bool { return b.Admission().Waiting == 1 }, time.Minute, time.Millisecond)
	stranger.End(nil)
	require.NoError(t, <-result)
	require.Equal(t, Admission{Waits: 1}, a.Admission())
	require.Equal(t, Admission{Waits: 1}, b.Admission())
}

func TestARunsNeedIsLearnedFromSuccesses(t *testing.T) {
	b := newBudget(t, 100<<20)
	_, first, second, _ := newRuns(t, b, 0)
	inputs := Demand{Bytes: 1000}
	for _, outcome := range []error{errors.New("bad shape"), nil} {
		require.True(t, first.Begin(inputs))
		require.True(t, second.Begin(inputs), "nothing is known yet")
		second.End(context.Canceled)
		block, err := b.Pool.Insist(60<<20, first.meters[0])
		require.NoError(t, err)
		require.NoError(t, b.Pool.Free(block))
		first.End(outcome)
	}
	require.True(t, first.Begin(inputs))
	require.False(t, second.Begin(inputs))
}

func TestNothingWaitsWithoutALimit(t *testing.T) {
	_, first, second, _ := newRuns(t, newBudget(t, 0), 0)
	huge := Demand{Bytes: 1 << 62, Load: true}
	require.True(t, first.Begin(huge))
	require.True(t, second.Begin(huge))
}

func TestARunGoesAheadOfWorkThatHasStalled(t *testing.T) {
	defer func(before time.Duration) { patience = before }(patience)
	patience = time.Millisecond
	b := newBudget(t, 100<<20)
	_, stalled, waiter, _ := newRuns(t, b, 0)
	require.True(t, stalled.Begin(large))
	require.False(t, waiter.Begin(large))
	require.NoError(t, waiter.Wait(t.Context()))
	require.Zero(t, b.Admission().Waiting)
	waiter.End(nil)
	stalled.End(nil)

	_, first, second, _ := newRuns(t, b, 1)
	require.True(t, first.Begin(small))
	require.False(t, second.Begin(small))
	ctx, cancel := context.WithTimeout(t.Context(), 50*patience)
	defer cancel()
	require.ErrorIs(t, second.Wait(ctx), context.DeadlineExceeded, "a session's concurrency is never exceeded")
	second.End(nil)
	first.End(nil)
}
