package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/ortshim/go-ortshim/internal/budget"
	"github.com/ortshim/go-ortshim/internal/ort/allocator"
	"github.com/ortshim/go-ortshim/internal/ort/hooks"
	"github.com/ortshim/go-ortshim/internal/ort/scope"
	"github.com/ortshim/go-ortshim/internal/span"
	"github.com/ortshim/go-ortshim/pool"
)

// A Work is one load or run, from its admission to its end. Go callers use
// [Session.Load] and [Session.Run]. Where the program itself calls ORT, the same
// steps are taken one by one on its thread:
//
//	Enter, then Wait and call ORT until Retry says no more, then Leave.
type Work struct {
	session *Session
	run     *budget.Run

	failure error // of the last attempt
	nested  int   // calls that have been entered inside this one
}

// byScope finds the *Work that a thread has entered.
var byScope sync.Map

// explain adds to an error from ORT the refusal that the calling thread's work has met.
func explain(err error) error {
	if run := currentRun(); run != nil {
		_, refusal := run.Refusal()
		return allocator.Explain(err, refusal)
	}
	return err
}

func currentRun() *budget.Run {
	if w, ok := byScope.Load(scope.Current()); ok {
		return w.(*Work).run
	}
	return nil
}

func (s *Session) newWork() (*Work, error) {
	run, err := budget.NewRun(s.accounts)
	if err != nil {
		return nil, err
	}
	w := &Work{session: s, run: run}
	byScope.Store(run.Scope, w)
	return w, nil
}

func (w *Work) close() {
	byScope.Delete(w.run.Scope)
	w.run.Close()
}

// Load admits the loading of a model of size bytes, and calls create for each attempt.
func (s *Session) Load(ctx context.Context, size int64, create func() error) error {
	return s.do(ctx, budget.Demand{Bytes: size, Load: true}, nil, func(in scope.Scope) error { return in.Do(create) })
}

// Run admits a run whose inputs have size bytes, and calls run for each attempt. That
// must call ORT in the scope that it is given.
func (s *Session) Run(ctx context.Context, size int64, touches Footprint, run func(scope.Scope) error) error {
	return s.do(ctx, budget.Demand{Bytes: size}, touches, run)
}

func (s *Session) do(ctx context.Context, d budget.Demand, touches Footprint, attempt func(scope.Scope) error) error {
	w, err := s.begin(ctx, d)
	if err != nil {
		return err
	}
	defer w.end() // even if the attempt panics
	for w.Wait(ctx) == nil {
		if !w.Retry(attempt(w.run.Scope), touches) {
			break
		}
	}
	return w.failure
}

func (s *Session) begin(ctx context.Context, d budget.Demand) (*Work, error) {
	w, err := s.works.Borrow()
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		s.works.GiveBack(w)
		return nil, err
	}
	w.failure = nil
	w.run.Begin(d)
	return w, nil
}

// enter begins work that lasts until this thread ends it. It returns nil inside
// other work, such as a guard's, which has been admitted already and pays for both.
func (s *Session) enter(d budget.Demand) (*Work, error) {
	if scope.Entered() {
		if w := s.innermost(); w != nil { // as when a signal handler runs the same session
			w.nested++
		}
		return nil, nil
	}
	w, err := s.begin(context.Background(), d)
	if err == nil {
		s.active.Store(true)
		w.run.Scope.Enter()
	}
	return w, err
}

func (s *Session) innermost() *Work {
	if w, ok := byScope.Load(scope.Current()); ok && w.(*Work).session == s {
		return w.(*Work)
	}
	return nil
}

// Current returns the work that the calling thread last entered for the session, or
// nil if that needs no steps. The session may be nil.
func (s *Session) Current() *Work {
	if w := s.innermost(); w != nil && w.nested == 0 {
		return w
	}
	return nil
}

// Leave ends that work, if there is any.
func (s *Session) Leave() {
	if w := s.innermost(); w != nil && w.nested > 0 {
		w.nested--
	} else if w != nil {
		scope.Scope{}.Enter()
		w.end()
	}
}

// Admitted reports whether a run needs no Wait before its first attempt.
func (w *Work) Admitted() bool { return w.run.Admitted() }

// Wait returns once the work may call ORT. It fails if the memory that a retry needs
// is not let go of, and if ctx ends first; the work then keeps its place, and may wait
// again.
func (w *Work) Wait(ctx context.Context) error {
	w.failure = w.run.Wait(ctx)
	return w.failure
}

// Retry is told how an attempt ended, and reports whether to make another.
func (w *Work) Retry(err error, touches Footprint) bool {
	if w.failure = nil; err == nil {
		return false
	}
	_, refusal := w.run.Refusal()
	w.failure = allocator.Classify(allocator.Explain(err, refusal))
	return w.run.Retry(w.failure, func() (inputs []uintptr, repeatable bool) {
		if touches == nil {
			return nil, true
		}
		read, written := touches()
		for _, input := range read {
			inputs = append(inputs, input.Start)
		}
		return inputs, !overwrites(read, written)
	})
}

// Err returns why the last step failed, with any refusal of memory recognised.
func (w *Work) Err() error { return w.failure }

// end lets other work in.
func (w *Work) end() {
	if w.run.Demand.Load {
		Tidy()
		// Parsing leaves about the model's size free there, which the next load or run may
		// need. But in a fragmented heap, trimming takes longer than a small load.
		if w.run.Demand.Bytes >= 1<<20 {
			pool.TrimMalloc()
		}
	}
	w.run.End(w.failure)
	w.session.works.GiveBack(w)
}

// A Footprint is asked only after a refusal. Nil means that the work writes none of
// the caller's memory.
type Footprint = hooks.Footprint

// overwrites reports whether an attempt may have changed its own inputs, so that a
// second would give a wrong answer.
func overwrites(read, written []span.Span) bool {
	return slices.ContainsFunc(written, func(w span.Span) bool { return slices.ContainsFunc(read, w.Overlaps) })
}
