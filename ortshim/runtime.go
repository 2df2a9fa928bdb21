package ortshim

import (
	"fmt"
	"sync"

	"github.com/ortshim/go-ortshim/internal/engine"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
)

// ErrOverLimit reports a run, load or allocation that cannot fit under a limit
// even by itself, or beside tensors that have stayed open. The error's text gives
// the session, the request and the limit.
var ErrOverLimit = pool.ErrOverLimit

// ErrOutOfMemory reports memory that a limit, the system or a device refused.
var ErrOutOfMemory = provider.ErrOutOfMemory

// A Runtime is ORT with ortshim in place. A process has one, which lasts as long
// as it does. It is safe for concurrent use.
type Runtime struct{ lib *capi.Library }

var installed struct {
	sync.Mutex
	runtime *Runtime
}

// Install loads ORT, or joins the one in the process. Every session that is made
// from then on, by whatever package, allocates from the pool and queues under its
// limit. A session opts out by setting the config entry session.use_env_allocators
// to 0.
//
// It works before or after yalue's InitializeEnvironment, and never downloads
// anything. If it loads ORT, telemetry is off unless $ORT_DISABLE_TELEMETRY is 0.
//
// A later call returns the same Runtime, with the new settings in force. So
// only a program's main package should call Install.
func Install(config Config) (*Runtime, error) {
	installed.Lock()
	defer installed.Unlock()
	var lib *capi.Library
	err := engine.Configure(func(settings *engine.Config) (err error) {
		if *settings, err = engine.Config(config).Resolved(); err == nil {
			lib, err = findLibrary(config.Library)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("ortshim: %w", err)
	}
	engine.ServeAll()
	if installed.runtime == nil {
		installed.runtime = &Runtime{lib}
	}
	return installed.runtime, nil
}

// Library returns the path of ORT's shared library.
func (rt *Runtime) Library() string { return rt.lib.Path }

// Version returns ORT's version, such as "1.31.1".
func (rt *Runtime) Version() string { return rt.lib.Version }

// Door returns the way by which ORT's threads reach the host pool.
func (rt *Runtime) Door() pool.Door { return engine.Host.Door() }
