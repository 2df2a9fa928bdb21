package engine

import (
	"context"
	"errors"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/ort/hooks"
	"github.com/ortshim/go-ortshim/memoryinfo"
)

var errPackageOptions = errors.New("it takes its options from a model package, and ours would displace them; give it options")

// hooked takes the calls of ORT's C API through the engine's steps. Those have no
// context, so they wait for as long as it takes.
type hooked struct{}

func (hooked) Found(base capi.Base) { _, _ = Offer(base) } // which has said why

func (hooked) BeginLoad(load hooks.Load) (unsafe.Pointer, hooks.EndLoad, error) {
	if load.Options == nil && load.NeedsOptions {
		WarnOnce(load.Library.Path, "a session is not served", errPackageOptions)
		return nil, endUnserved, nil
	}
	options, err := load.Library.NewOptions(load.Options) // the program may use its own again
	if err != nil {
		return nil, nil, err
	}
	if choice, _ := options.Entry(UseEnvAllocators); !Accepts(load.Library, choice) {
		options.Release()
		return load.Options, endUnserved, nil
	}
	s, err := enterWith(options, load)
	if err != nil {
		options.Release()
		return nil, nil, err
	}
	return options.Pointer, func(session uintptr, err error) (again bool, _ error) {
		if again, err = s.again(0, err, load.Footprint); again {
			return true, err
		}
		if options.Release(); err != nil {
			s.Close()
		} else {
			s.Keep(session)
		}
		return false, err
	}, nil
}

func enterWith(options capi.Options, load hooks.Load) (*Session, error) {
	if err := Apply(options); err != nil {
		return nil, err
	}
	if guard := currentRun(); guard != nil && guard.OwnLimit() {
		if err := Confine(options); err != nil {
			return nil, err
		}
	}
	name, _ := options.Entry(deviceEntry)
	device, _ := memoryinfo.Parse(name) // with none, the host
	s, w, err := EnterLoad(load.Library, load.Path, load.Size, device)
	if w != nil {
		_ = w.Wait(context.Background()) // only a retry's can fail
	}
	return s, err
}

// again is told how an attempt ended. It waits until the next is admitted, or else
// leaves the work. It returns the attempt's error, with any refusal behind it.
func (s *Session) again(options hooks.RunOptions, err error, touches Footprint) (bool, error) {
	if err != nil {
		err = explain(err)
		if w := s.Current(); w != nil && w.Retry(err, touches) && w.waitUnless(options) {
			return true, err
		}
	}
	s.Leave()
	return false, err
}

// waitUnless reports whether to call ORT. For options that have been terminated that is
// at once, so that ORT gives its own error for them.
func (w *Work) waitUnless(options hooks.RunOptions) bool {
	if w.Admitted() {
		return true
	}
	err := w.Wait(options.Context())
	return err == nil || errors.Is(err, context.Canceled)
}

func endUnserved(_ uintptr, err error) (again bool, _ error) {
	Tidy()
	return false, err
}

func (hooked) BeginRun(session uintptr, options hooks.RunOptions, size int64, bound bool) error {
	s := Find(session)
	if s == nil {
		return nil
	}
	w, err := s.EnterRun(size, bound)
	if w != nil {
		w.waitUnless(options)
	}
	return err
}

func (hooked) EndRun(session uintptr, options hooks.RunOptions, err error, touches Footprint) (again bool, _ error) {
	return Find(session).again(options, err, touches)
}

func (hooked) BeginShrink(session, options uintptr, list string) (string, hooks.EndShrink) {
	s := Find(session)
	return s.BeginShrink(options, list), func(err error) bool { return s.EndShrink(options, list, err) }
}

func (hooked) Release(session uintptr) (released func()) { return Release(session) }
