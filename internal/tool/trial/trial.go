package trial

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A Plan says how to run a trial.
type Plan struct {
	// Subject is the set-up on trial. The first of the Peers is the baseline,
	// whose outputs every other's must equal.
	Subject Setup
	Peers   []Setup

	Starts int           // extra starts of the subject and the baseline, for their LoadTime and FirstRun
	Heats  int           // rounds that find the fastest peers
	Rounds int           // rounds of the final
	Repeat int           // runs of each case in a pass
	Pause  time.Duration // before each round
	Idle   time.Duration // from the last run until idle memory is read
	Sample bool          // fill in the subject's and the baseline's Samples

	Progress func(step string) // may be nil
}

// Run runs a trial, and returns the subject's result and the peers'.
//
// All workers are alive together, but only one runs at a time.
func Run(ctx context.Context, plan Plan) (subject Result, peers []Result, err error) {
	t := trial{Plan: plan}
	defer func() {
		for _, w := range t.workers {
			_ = w.stop()
		}
		if ctx.Err() != nil {
			err = ctx.Err() // not the workers' deaths
		}
	}()
	for _, setup := range append([]Setup{plan.Subject}, plan.Peers...) {
		t.say("loading: %s", setup.Name)
		w, err := start(ctx, setup)
		if err != nil {
			return Result{}, nil, err
		}
		t.workers = append(t.workers, w)
	}

	stopSampling := t.sample()
	defer stopSampling()
	for _, step := range []func(context.Context) error{t.warmUp, t.race, t.idle} {
		if err := step(ctx); err != nil {
			return Result{}, nil, err
		}
	}
	stopSampling()
	for _, step := range []func(context.Context) error{t.wake, t.restart} {
		if err := step(ctx); err != nil {
			return Result{}, nil, err
		}
	}
	for _, w := range t.workers {
		peers = append(peers, w.Result)
	}
	return peers[0], peers[1:], nil
}

type trial struct {
	Plan
	workers []*worker // the subject, then the peers
}

func (t *trial) say(format string, args ...any) {
	if t.Progress != nil {
		t.Progress(fmt.Sprintf(format, args...))
	}
}

// warmUp makes two passes, since ORT plans a shape's memory in its first run
// and takes it in the second. The outputs of both are compared.
func (t *trial) warmUp(context.Context) error {
	digests := make([][2]string, len(t.workers))
	for i, w := range slices.Backward(t.workers) {
		t.say("checking outputs: %s", w.Name)
		for pass := range 2 {
			reply, err := w.pass(Request{Repeat: t.Repeat, Digest: true})
			if err != nil {
				return err
			}
			if digests[i][pass] = reply.Digest; pass == 0 {
				w.FirstTime, w.FirstRun = reply.Time, reply.First
			}
		}
	}
	for i, w := range t.workers {
		w.Equal, w.Repeatable = digests[i][0] != "" && digests[i] == digests[1], digests[i][0] == digests[i][1]
	}
	return nil
}

func (t *trial) idle(ctx context.Context) error {
	for _, w := range t.workers {
		if _, err := w.pass(Request{Last: true}); err != nil {
			return err
		}
	}
	t.say("idling for %s", t.Idle)
	if err := sleep(ctx, t.Idle); err != nil {
		return err
	}
	for _, w := range t.workers {
		status, err := w.proc.NewStatus()
		if err != nil {
			return err
		}
		w.Peak, w.Idle = status.VmHWM, status.VmRSS
	}
	return nil
}

// wake makes the pass after idling, and ends the workers.
func (t *trial) wake(context.Context) error {
	for _, w := range t.workers {
		reply, err := w.pass(Request{Repeat: t.Repeat})
		if err != nil {
			return err
		}
		w.AfterIdleTime, w.AfterIdleRun = reply.Time, reply.First
		_ = w.stop()
	}
	return nil
}

// restart makes medians of what a process does only once.
func (t *trial) restart(ctx context.Context) error {
	var loads, firsts [2][]float64
	for range t.Starts {
		for i, setup := range []Setup{t.Subject, t.Peers[0]} {
			w, err := start(ctx, setup)
			if err != nil {
				return err
			}
			reply, err := w.pass(Request{Repeat: 1})
			if _ = w.stop(); err != nil {
				return err
			}
			loads[i], firsts[i] = append(loads[i], float64(w.LoadTime)), append(firsts[i], float64(reply.First))
			t.workers[i].LoadTime, t.workers[i].FirstRun = median(loads[i]), median(firsts[i])
		}
	}
	return nil
}

// sample records the subject's and the baseline's resident memory until stopped.
func (t *trial) sample() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var sampler sync.WaitGroup
	sampler.Go(func() {
		for begun := time.Now(); t.Sample && sleep(ctx, 20*time.Millisecond) == nil; {
			for _, w := range t.workers[:2] {
				if status, err := w.proc.NewStatus(); err == nil {
					w.Samples = append(w.Samples, Sample{time.Since(begun), status.VmRSS})
				}
			}
		}
	})
	return func() { cancel(); sampler.Wait() }
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
