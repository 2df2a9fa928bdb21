package ortshim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/engine"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
)

// Load returns a session for the model in a file. Weights in external files are
// found beside it.
func (rt *Runtime) Load(path string, options ...Option) (*Session, error) {
	info, err := os.Stat(path)
	var s *Session
	switch {
	case err != nil:
		err = errors.Unwrap(err) // without the path, which follows quoted
	case info.IsDir():
		err = errors.New("it is a folder; name the .onnx file in it")
	default:
		s, err = rt.load(capi.Model{Path: path}, info.Size(), named(filepath.Base(path)).with(options))
	}
	if err != nil {
		return nil, fmt.Errorf("ortshim: load %q: %w", path, err)
	}
	return s, nil
}

// LoadBytes is [Runtime.Load] for a model in memory, which it does not keep.
func (rt *Runtime) LoadBytes(model []byte, options ...Option) (*Session, error) {
	if len(model) == 0 {
		return nil, errors.New("ortshim: load a model from no bytes")
	}
	s, err := rt.load(capi.Model{Bytes: model}, int64(len(model)), loadSettings{}.with(options))
	if err != nil {
		return nil, fmt.Errorf("ortshim: load a model of %d bytes: %w", len(model), err)
	}
	return s, nil
}

func (rt *Runtime) load(model capi.Model, size int64, settings loadSettings) (*Session, error) {
	options, err := rt.newOptions(settings)
	if err != nil {
		return nil, err
	}
	defer options.Release()
	if err := settings.applyTo(options); err != nil {
		return nil, err
	}
	served, err := engine.NewSession(settings.Settings)
	if err != nil {
		return nil, err
	}
	var native *capi.Session
	err = served.Load(context.Background(), size, func() (err error) {
		native, err = options.NewSession(model)
		return err
	})
	if err != nil {
		served.Close()
		return nil, err
	}
	return newSession(rt, served, native, cmp.Or(settings.Name, native.Metadata.Graph)), nil
}

func (rt *Runtime) newOptions(settings loadSettings) (options capi.Options, err error) {
	var base unsafe.Pointer
	if settings.base != nil {
		if base, err = rt.nativeOptions(settings.base); err != nil {
			return options, fmt.Errorf("WithSessionOptions: %w", err)
		}
	}
	if _, err := rt.lib.KeepEnv(); err != nil { // to which the pool is about to be given
		return options, err
	}
	return rt.lib.NewOptions(base)
}

// maxThreads is far above any machine's cores. ORT aborts the process if the
// system refuses it a thread.
const maxThreads = 4096

func (s loadSettings) applyTo(options capi.Options) (err error) {
	switch {
	case s.threads < 0 || s.threads > maxThreads:
		return fmt.Errorf("asked for %d threads; want 0 to %d", s.threads, maxThreads)
	case s.threads > 0:
		err = options.SetThreads(s.threads)
	}
	if err == nil && !s.defaultArena {
		err = engine.Apply(options)
	}
	if err == nil && s.Limit > 0 {
		err = engine.Confine(options)
	}
	if err != nil {
		return err
	}
	return engine.Attach(options, s.Device)
}
