package ortshim

import (
	"fmt"
	"sync"

	"github.com/ortshim/go-ortshim/internal/ortapi"
	"github.com/ortshim/go-ortshim/pool"
)

// A Runtime is ORT with ortshim's allocator in place. A process has one, which
// lasts as long as it does. It is safe for concurrent use.
type Runtime struct {
	lib  *ortapi.Library
	host *pool.Pool
}

var installed struct {
	sync.Mutex
	runtime *Runtime
}

// Install starts ORT, or joins the one in the process, and registers the pool
// as its shared host allocator. It works before or after yalue's
// InitializeEnvironment, and never downloads anything. If it starts ORT,
// telemetry is off unless $ORT_DISABLE_TELEMETRY is 0.
//
// A later call returns the same Runtime, with the new settings in force. So
// only a program's main package should call Install.
func Install(config Config) (*Runtime, error) {
	installed.Lock()
	defer installed.Unlock()
	rt, err := install(config)
	if err != nil {
		return nil, fmt.Errorf("ortshim: %w", err)
	}
	if installed.runtime == nil {
		installed.runtime = rt
	}
	return installed.runtime, nil
}

func install(config Config) (*Runtime, error) {
	settings, err := config.poolSettings()
	if err != nil {
		return nil, err
	}
	rt := new(Runtime)
	if rt.host, err = pool.Host(); err != nil {
		return nil, err
	}
	if rt.lib, err = findLibrary(config.Library); err != nil {
		return nil, err
	}
	if err := rt.share(); err != nil {
		return nil, err
	}
	return rt, rt.host.Configure(settings)
}

// share puts the pool in place in every copy of ORT in the process. There is
// no telling which of them a binding uses.
func (rt *Runtime) share() error {
	libs, err := ortapi.Loaded()
	if err != nil {
		return err
	}
	for _, lib := range libs {
		if err := lib.Share(rt.host); err != nil {
			return err
		}
	}
	return nil
}

// Library returns the path of ORT's shared library.
func (rt *Runtime) Library() string { return rt.lib.Path }

// Version returns ORT's version, such as "1.31.1".
func (rt *Runtime) Version() string { return rt.lib.Version }

// Door returns the way by which ORT's threads reach the host pool.
func (rt *Runtime) Door() pool.Door { return rt.host.Door() }

// Stats is a snapshot of a pool's memory.
type Stats = pool.Stats

// Stats returns the host pool's statistics.
func (rt *Runtime) Stats() Stats { return rt.host.Stats() }

// Trim returns idle memory to the system now, instead of in a few seconds. It
// returns how many bytes the pool gave up.
func (rt *Runtime) Trim() uint64 { return rt.host.Trim() }
