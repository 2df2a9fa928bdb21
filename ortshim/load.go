package ortshim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"unsafe"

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
		s, err = rt.load(capi.Model{Path: path}, info.Size(), loadSettings{name: filepath.Base(path)}.with(options))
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
	config, err := rt.sessionConfig(settings)
	if err != nil {
		return nil, err
	}
	device, err := rt.device(settings.device)
	if err != nil {
		return nil, err
	}
	config.Finish = func(options unsafe.Pointer) error { return rt.attach(options, device) }
	l, err := rt.newLedger(settings, device)
	if err != nil {
		return nil, err
	}
	var native *capi.Session
	p, err := l.newPass()
	if err == nil {
		err = p.load(context.Background(), size, func() (err error) {
			native, err = rt.lib.NewSession(model, config)
			return err
		})
		p.close()
	}
	if err != nil {
		l.close()
		return nil, err
	}
	l.publish(cmp.Or(settings.name, native.Metadata.Graph))
	return newSession(l, native, device), nil
}

// maxThreads is far above any machine's cores. ORT aborts the process if the
// system refuses it a thread.
const maxThreads = 4096

func (rt *Runtime) sessionConfig(settings loadSettings) (config capi.SessionConfig, err error) {
	if settings.threads < 0 || settings.threads > maxThreads {
		return config, fmt.Errorf("asked for %d threads; want 0 to %d", settings.threads, maxThreads)
	}
	config.Threads = settings.threads
	if settings.base != nil {
		if config.Base, err = rt.nativeOptions(settings.base); err != nil {
			return config, fmt.Errorf("WithSessionOptions: %w", err)
		}
	}
	if !settings.defaultArena {
		config.PatternOff = true
		config.Entries, err = rt.entries()
	}
	return config, err
}
