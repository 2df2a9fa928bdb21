package budget

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
)

// Under a limit of 100 MiB, two small demands fit together and two large ones do not.
var (
	small, large = Demand{Bytes: 1 << 20, Load: true}, Demand{Bytes: 60 << 20, Load: true}
	errRefused   = fmt.Errorf("allocate: %w", provider.ErrOutOfMemory)
)

const mib = 1 << 20

func yes() ([]uintptr, bool) { return nil, true }

// caller reaches a pool as ORT does, which is the only way to charge a meter.
const caller = `
#include <stdint.h>
typedef struct { uintptr_t value, status; } result;
typedef result (*entry)(uintptr_t, uintptr_t, uintptr_t, uintptr_t);
uintptr_t call(entry f, uintptr_t context, uintptr_t op, uintptr_t arg, uintptr_t meter) {
	result r = f(context, op, arg, meter);
	return r.status ? r.status << 1 | 1 : r.value << 1;
}`

var client = sync.OnceValues(func() (cclient.Client, error) { return cclient.Load(caller) })

func (r *Run) call(op, arg uintptr) (uintptr, error) {
	c, err := client()
	if err != nil {
		return 0, err
	}
	p := r.accounts[0].Budget.Pool
	result := c.Call("call", uintptr(p.CEntry().Call), uintptr(p.CEntry().Context), op, arg, uintptr(r.meters[0]))
	if result&1 != 0 {
		return 0, p.CError(result>>1, arg, r.meters[0])
	}
	return result >> 1, nil
}

// alloc and free do what ORT's allocator does in a run's scope.
func (r *Run) alloc(size int64) (uintptr, error) {
	p := r.accounts[0].Budget.Pool
	addr, err := r.call(p.CEntry().Alloc, uintptr(size))
	if err != nil {
		r.Refused(p, size, err)
	}
	return addr, err
}

func (r *Run) free(addr uintptr) error {
	_, err := r.call(r.accounts[0].Budget.Pool.CEntry().Free, addr)
	return err
}

// use is an attempt that takes a block and gives it back.
func (r *Run) use(size int64) error {
	addr, err := r.alloc(size)
	return errors.Join(err, r.free(addr))
}

// do takes work from its beginning to its end.
func (r *Run) do(ctx context.Context, d Demand, attempt func() error) (err error) {
	r.Begin(d)
	defer func() { r.End(err) }()
	for {
		if err = r.Wait(ctx); err != nil {
			return err
		}
		if err = attempt(); !r.Retry(err, yes) {
			return err
		}
	}
}

// hold returns a block that no run is charged for, and what closes it.
func hold(t *testing.T, p *pool.Pool, size uint64) (addr uintptr, closeIt func()) {
	t.Helper()
	block, err := p.Alloc(size)
	require.NoError(t, err)
	closeIt = sync.OnceFunc(func() { assert.NoError(t, p.Free(block)) })
	t.Cleanup(closeIt)
	return uintptr(block), closeIt
}

// patient ends a wait that would otherwise hang the test.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second) // less than patience
	t.Cleanup(cancel)
	return ctx
}

func newBudget(t *testing.T, limit uint64) *Budget {
	p, err := pool.Host() // a scope has room for only so many pools
	require.NoError(t, err)
	b := New(p, nil)
	require.NoError(t, b.Configure(pool.Settings{Limit: limit}))
	return b
}

// newRuns returns an account, and three runs that are charged to it.
func newRuns(t *testing.T, b *Budget, concurrency int) (a *Account, first, second, third *Run) {
	a = b.NewAccount(0, concurrency)
	t.Cleanup(a.Close)
	return a, newRun(t, a), newRun(t, a), newRun(t, a)
}

func newRun(t *testing.T, a *Account) *Run {
	r, err := NewRun([]*Account{a})
	require.NoError(t, err)
	t.Cleanup(func() {
		r.leave()
		r.Close()
	})
	return r
}

// requireWaiting also makes a Wait that ends without admission.
func requireWaiting(t *testing.T, r *Run) {
	t.Helper()
	require.False(t, r.Admitted())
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
	require.NoError(t, second.Wait(patient(t)))
	requireWaiting(t, third)
	second.End(nil)
	require.NoError(t, third.Wait(patient(t)))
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
	require.NoError(t, third.Wait(patient(t)))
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
	require.NoError(t, refused.Wait(patient(t)))
	requireWaiting(t, later)
	require.False(t, refused.Retry(errRefused, yes))
	refused.End(errRefused)
	require.NoError(t, later.Wait(patient(t)))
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
			require.NoError(t, r.Wait(patient(t)))
			if r.Retry(tc.err, func() ([]uintptr, bool) { return nil, tc.repeatable }) {
				tc.err = r.Wait(patient(t))
			}
			r.End(tc.err)
			require.Equal(t, tc.want, b.Admission())
		})
	}
}

func TestARefusalByALimitIsRetriedIfTheMemoryCanComeFree(t *testing.T) {
	override(t, &linger, time.Hour)
	for name, tc := range map[string]struct {
		size         int64
		other, input bool // whether 50 MiB is held by other work, or as this work's input
		open         bool // or as some output
		retried      bool
	}{
		"other work has it":             {size: 60 * mib, other: true, retried: true},
		"an output has it":              {size: 60 * mib, open: true, retried: true},
		"its own input has it":          {size: 60 * mib, input: true},
		"it never fits":                 {size: 110 * mib},
		"it never fits, beside others":  {size: 110 * mib, other: true},
		"it never fits, beside outputs": {size: 110 * mib, open: true},
	} {
		for _, whose := range []string{"pool", "account"} {
			t.Run(name+"/"+whose, func(t *testing.T) {
				b := newBudget(t, map[string]uint64{"pool": 100 * mib}[whose])
				a := b.NewAccount(map[string]int64{"account": 100 * mib}[whose], 0)
				t.Cleanup(a.Close)
				other, r := newRun(t, a), newRun(t, a)
				var block uintptr
				require.True(t, other.Begin(small))
				if tc.other || tc.input || tc.open {
					var err error
					block, err = other.alloc(50 * mib)
					require.NoError(t, err)
				}
				if !tc.other {
					other.End(nil)
				}
				release := sync.OnceFunc(func() { assert.NoError(t, other.free(block)); other.End(nil) })
				defer release()

				require.True(t, r.Begin(small))
				err := r.use(tc.size)
				require.ErrorIs(t, err, pool.ErrOverLimit)
				hopeful, refusal := r.Refusal()
				require.ErrorIs(t, err, refusal)
				require.Equal(t, tc.retried || tc.input, hopeful, "the inputs are not yet known")
				require.Equal(t, tc.retried, r.Retry(err, func() ([]uintptr, bool) {
					return map[bool][]uintptr{true: {block + 64}}[tc.input], true
				}))
				if tc.retried {
					requireWaiting(t, r)
					release()
					require.NoError(t, r.Wait(patient(t)))
					require.NoError(t, r.use(tc.size))
				}
			})
		}
	}
}

func TestACallerWhoHoldsTheOutputsGetsTheRefusal(t *testing.T) {
	override(t, &linger, 2*grace)
	b := newBudget(t, 100*mib)
	_, r, _, _ := newRuns(t, b, 0)
	_, closeIt := hold(t, b.Pool, 50*mib)
	attempt := func() error { return r.use(60 * mib) }
	require.ErrorIs(t, r.do(patient(t), small, attempt), pool.ErrOverLimit)
	require.Equal(t, Admission{Waits: 1, Retries: 1, Refusals: 1}, b.Admission())
	closeIt()
	require.NoError(t, r.do(patient(t), small, attempt))
}

func TestARunThatIsKnownToBeLightNeverWaits(t *testing.T) {
	_, first, second, light := newRuns(t, newBudget(t, 100*mib), 0)
	tiny := Demand{Bytes: 4}
	require.NoError(t, light.do(patient(t), tiny, func() error { return light.use(64) }))
	require.True(t, first.Begin(large))
	require.False(t, second.Begin(large))
	require.True(t, light.Begin(tiny))
	require.True(t, light.Retry(errRefused, yes))
	requireWaiting(t, light) // but its retry does
}

func TestNestedWorkNeverWaits(t *testing.T) {
	b := newBudget(t, 100<<20)
	a, outer, inner, _ := newRuns(t, b, 1)
	require.True(t, outer.Begin(large))
	require.NoError(t, outer.Scope.Do(func() error {
		require.True(t, inner.Begin(large))
		defer inner.End(nil)
		return inner.Wait(patient(t))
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
	go func() { result <- second.Wait(patient(t)) }()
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
		require.NoError(t, first.use(60*mib))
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
	override(t, &patience, time.Millisecond)
	b := newBudget(t, 100<<20)
	_, stalled, waiter, _ := newRuns(t, b, 0)
	require.True(t, stalled.Begin(large))
	require.False(t, waiter.Begin(large))
	require.NoError(t, waiter.Wait(patient(t)))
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
