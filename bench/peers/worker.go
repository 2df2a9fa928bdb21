package main

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ortshim/go-ortshim/internal/tool/trial"
	"github.com/ortshim/go-ortshim/ortshim"
)

// A runner runs case number c on a session. It adds the outputs to digest, if
// that is not nil, and returns how long the run alone took.
type runner func(session, c int, digest hash.Hash) (time.Duration, error)

// A loader sets up one of the Go interfaces. Rt is nil for a stock set-up.
type loader func(j job, rt *ortshim.Runtime, data [][]byte) (runner, error)

// work serves the job in the file at path.
func work(load loader, path string) error {
	return trial.Serve(os.Stdin, os.Stdout, func() (trial.Reply, trial.Pass, error) {
		w := new(worker)
		took, err := w.load(load, path)
		return trial.Reply{Time: took}, w.pass, err
	})
}

type worker struct {
	job
	rt  *ortshim.Runtime
	run runner
}

func (w *worker) load(load loader, path string) (took time.Duration, err error) {
	if err := checkPreload(); err != nil {
		return 0, err
	}
	if w.job, err = readJob(path); err != nil {
		return 0, err
	}
	data := make([][]byte, len(w.Inputs))
	for i, in := range w.Inputs {
		if data[i], err = os.ReadFile(in.File); err != nil {
			return 0, err
		}
	}
	start := time.Now()
	if w.Memory == "ortshim" {
		if w.rt, err = ortshim.Install(ortshim.Config{Library: w.Library}); err != nil {
			return 0, err
		}
	}
	w.run, err = load(w.job, w.rt, data)
	return time.Since(start), err
}

func (w *worker) pass(request trial.Request) (reply trial.Reply, err error) {
	var digest hash.Hash
	if request.Digest {
		digest = sha256.New()
	}
	stop := spin(w.Busy)
	if w.Live > 0 {
		reply.Time, err = w.run(0, request.Repeat, nil)
	} else {
		reply, err = w.runCases(request.Repeat, digest)
	}
	stop()

	if digest != nil {
		reply.Digest = hex.EncodeToString(digest.Sum(nil))
	}
	if w.rt != nil {
		s := w.rt.Stats()
		reply.Pool = &trial.Pool{Allocs: s.Allocs, Peak: s.Peak, PeakCommitted: s.PeakCommitted}
	}
	if request.Last {
		debug.FreeOSMemory()
	}
	return reply, err
}

func (w *worker) runCases(repeat int, digest hash.Hash) (reply trial.Reply, err error) {
	for c := range w.Cases {
		for range repeat {
			took, err := w.run(c%w.Sessions, c, digest)
			if err != nil {
				return reply, err
			}
			reply.Add(took)
		}
		// Yalue copies outputs to the Go heap. They are not what is compared.
		if w.Busy == 0 {
			runtime.GC()
		}
	}
	return reply, nil
}

// spin keeps some goroutines busy until it is stopped.
func spin(goroutines int) (stop func()) {
	var (
		stopped  atomic.Bool
		spinning sync.WaitGroup
	)
	for range goroutines {
		spinning.Go(func() {
			for !stopped.Load() { //nolint:revive // spinning is the job
			}
		})
	}
	return func() { stopped.Store(true); spinning.Wait() }
}
