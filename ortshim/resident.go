package ortshim

import (
	"context"
	"slices"
	"sync"

	"github.com/ortshim/go-ortshim/internal/ort/scope"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

// A residence is a session's place on a GPU. Its runs, and the moves of its
// weights, take turns there.
type residence struct {
	once sync.Once
	turn chan struct{}    // full while someone has entered
	away *pool.Suspension // nil while the weights are on the device
}

// enter waits for the caller's turn, and reports whether it came before done.
func (r *residence) enter(done <-chan struct{}) bool {
	r.once.Do(func() { r.turn = make(chan struct{}, 1) })
	select {
	case r.turn <- struct{}{}:
		return true
	case <-done:
		return false
	}
}

func (r *residence) leave() { <-r.turn }

// KeepOnDevice leaves the run's outputs on the session's device, from where they
// can feed another run with no copy. Without it they are copied to the host.
// Strings, sequences and maps always are.
func KeepOnDevice() RunOption { return func(s *runSettings) { s.keepOnDevice = true } }

// execute runs the call that feed and aim have filled.
func (r *runner) execute(in scope.Scope) error {
	if r.s.device.Memory == nil {
		return r.call.Run(in)
	}
	device := r.s.device.Info()
	if device.Kind() == memoryinfo.CUDA {
		// Runs may not overlap: see appendSerial in package device. Unlike ORT's lock, this one is in
		// every release, and a run can stop waiting for it.
		if !r.s.residence.enter(r.stop.done) {
			return context.Canceled
		}
		defer r.s.residence.leave()
		if r.s.residence.away != nil {
			return ErrSuspended
		}
	}
	stays := func(t target) bool { return !t.direct && t.memory == device }
	if !slices.ContainsFunc(r.targets, stays) {
		return r.call.Run(in)
	}
	return r.call.RunTo(in, func(n int) memoryinfo.Info {
		if stays(r.targets[n]) {
			return device
		}
		return memoryinfo.Host
	})
}
