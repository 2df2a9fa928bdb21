package ortshim

import (
	"errors"
	"fmt"

	"github.com/ortshim/go-ortshim/internal/engine"
	"github.com/ortshim/go-ortshim/pool"
)

// ErrSuspended reports a run of a session between Suspend and Resume.
var ErrSuspended = errors.New("the session is suspended; call Resume")

// Suspend waits for the runs in progress, moves the session's weights to pinned
// host memory, and gives their device memory back. Runs then fail with
// [ErrSuspended] until [Session.Resume]. Outputs stay where they are, and valid.
//
// It needs a GPU with virtual memory. If it fails, the session is as it was,
// unless its weights could not be put back either; then it is suspended.
// Suspending twice does nothing.
func (s *Session) Suspend() error {
	return s.move("suspend", func(r *residence) (err error) {
		if r.away != nil {
			return nil
		}
		stores := []*pool.Pool{engine.Host}
		if s.device.Pinned != nil {
			stores = []*pool.Pool{s.device.Pinned, engine.Host}
		}
		if r.away, err = s.served.Blocks().Suspend(stores...); err != nil {
			return errors.Join(err, r.resume())
		}
		return nil
	})
}

// Resume brings a suspended session's weights back, at the same addresses. If
// there is no room, the error matches [ErrOutOfMemory] and the session stays
// suspended. Resuming any other session does nothing.
func (s *Session) Resume() error { return s.move("resume", (*residence).resume) }

func (r *residence) resume() error {
	if r.away == nil {
		return nil
	}
	err := r.away.Resume()
	if err == nil {
		r.away = nil
	}
	return err
}

// move calls f while the session is alive and has no run.
func (s *Session) move(verb string, f func(*residence) error) error {
	r, err := s.runners.Borrow()
	if err == nil {
		defer s.runners.GiveBack(r)
		s.residence.enter(nil)
		defer s.residence.leave()
		err = f(&s.residence)
	}
	if err != nil {
		return fmt.Errorf("ortshim: %s %q: %w", verb, s.name, err)
	}
	return nil
}

// close drops the copy of weights that ORT has freed.
func (r *residence) close() {
	if r.away != nil {
		_ = r.away.Close() // its blocks are live, so freeing them cannot fail
	}
}
