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

	Rounds int           // timed passes of each peer
	Repeat int           // runs of each case in a pass
	Pause  time.Duration // before each timed pass of the subject
	Idle   time.Duration // from the last run until idle memory is read

	Progress func(step string) // may be nil
}

// A Result is what a trial measured of one set-up.
type Result struct {
	Name string `json:"name"`
	// Equal says that its outputs are the baseline's, bit for bit.
	Equal bool `json:"equal"`
	// Repeatable says that two of its own passes gave the same outputs.
	Repeatable bool `json:"repeatable"`

	LoadTime time.Duration `json:"load_ns"`
	// The times of passes: the first, the median, and the one after idling.
	FirstTime     time.Duration `json:"first_pass_ns"`
	Time          time.Duration `json:"pass_ns"`
	AfterIdleTime time.Duration `json:"pass_after_idle_ns"`
	// Ratio is the subject's time over this peer's, in adjacent passes.
	Ratio Spread `json:"subject_time_ratio,omitzero"`

	// Resident bytes: once loaded, the most after that, and after idling.
	Loaded uint64 `json:"loaded_bytes"`
	Peak   uint64 `json:"peak_bytes"`
	Idle   uint64 `json:"idle_bytes"`

	Pool    *Pool    `json:"pool,omitempty"`
	Samples []Sample `json:"-"`
}

// A Spread is a median with its quartiles.
type Spread struct {
	Low    float64 `json:"low"`
	Median float64 `json:"median"`
	High   float64 `json:"high"`
}

// SpreadOf summarises at least one value.
func SpreadOf(values []float64) Spread {
	sorted, last := slices.Sorted(slices.Values(values)), len(values)-1
	return Spread{sorted[last/4], (sorted[last/2] + sorted[len(values)/2]) / 2, sorted[last-last/4]}
}

// A Sample is resident memory at a time since the first pass began.
type Sample struct {
	At    time.Duration
	Bytes uint64
}

// Working returns the part of some resident bytes that is above the baseline's
// once loaded.
func Working(resident uint64, baseline Result) uint64 {
	return resident - min(resident, baseline.Loaded)
}

// Run runs a trial, and returns the subject's result and the peers'.
//
// All workers are alive together, but only one runs at a time. The subject makes
// a pass beside each pass of each peer, so that both see the same noise.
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
	for _, w := range t.workers {
		reply, err := w.pass(Request{Repeat: plan.Repeat})
		if err != nil {
			return Result{}, nil, err
		}
		w.AfterIdleTime = reply.Time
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
				w.FirstTime = reply.Time
			}
		}
	}
	for i, w := range t.workers {
		w.Equal, w.Repeatable = digests[i][0] != "" && digests[i] == digests[1], digests[i][0] == digests[i][1]
	}
	return nil
}

func (t *trial) race(ctx context.Context) error {
	subject, peers := t.workers[0], t.workers[1:]
	times, ratios := map[*worker][]float64{}, map[*worker][]float64{}
	for round := range t.Rounds {
		t.say("timing: round %d of %d", round+1, t.Rounds)
		for i, peer := range peers {
			if err := sleep(ctx, t.Pause); err != nil {
				return err
			}
			pair := []*worker{subject, peer}
			if (round+i)%2 == 1 { // neither is always first
				slices.Reverse(pair)
			}
			for _, w := range pair {
				reply, err := w.pass(Request{Repeat: t.Repeat})
				if err != nil {
					return err
				}
				times[w] = append(times[w], float64(reply.Time))
			}
			ratios[peer] = append(ratios[peer], times[subject][len(times[subject])-1]/times[peer][round])
		}
	}
	for _, w := range t.workers {
		if w.Time = time.Duration(SpreadOf(times[w]).Median); w != subject {
			w.Ratio = SpreadOf(ratios[w])
		}
	}
	return nil
}

func (t *trial) idle(ctx context.Context) error {
	for _, w := range slices.Backward(t.workers) { // the subject idles least
		if _, err := w.pass(Request{Repeat: t.Repeat, Last: true}); err != nil {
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

// sample records the subject's and the baseline's resident memory until stopped.
func (t *trial) sample() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var sampler sync.WaitGroup
	sampler.Go(func() {
		for begun := time.Now(); sleep(ctx, 20*time.Millisecond) == nil; {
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
