package ortshim

import (
	"fmt"
	"slices"
	"sync"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/track"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/tensor"
)

// A Runtime is ORT with ortshim's allocator in place. A process has one, which
// lasts as long as it does. It is safe for concurrent use.
type Runtime struct {
	lib  *capi.Library
	host *pool.Pool

	opening sync.Mutex // taken before mu, and held while a driver starts
	devices map[memoryinfo.Info]tensor.Device

	mu      sync.Mutex
	config  Config
	limited bool      // some device or session has had a limit
	budgets []*budget // the host's first; only appended to
	ledgers []*ledger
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
	if err := install(config); err != nil {
		return nil, fmt.Errorf("ortshim: %w", err)
	}
	return installed.runtime, nil
}

func install(config Config) error {
	config, err := config.resolved()
	if err != nil {
		return err
	}
	host, err := pool.Host()
	if err != nil {
		return err
	}
	lib, err := findLibrary(config.Library)
	if err != nil {
		return err
	}
	if installed.runtime == nil {
		installed.runtime = &Runtime{
			lib: lib, host: host, budgets: []*budget{newBudget(host)}, devices: map[memoryinfo.Info]tensor.Device{},
		}
	}
	return installed.runtime.reconfigure(config)
}

func (rt *Runtime) reconfigure(config Config) error {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if config.Debug && !rt.config.Debug {
		track.Everyone.Add(1)
	} else if rt.config.Debug && !config.Debug {
		track.Everyone.Add(-1)
	}
	rt.config = config
	for _, b := range rt.budgets {
		if err := rt.configure(b); err != nil {
			return err
		}
		rt.limited = rt.limited || b.limited.Load()
	}
	return rt.share()
}

// configure needs rt.mu.
func (rt *Runtime) configure(b *budget) error { return b.configure(rt.config.settingsFor(b.pool)) }

// budgetOf needs rt.mu.
func (rt *Runtime) budgetOf(p *pool.Pool) *budget {
	i := slices.IndexFunc(rt.budgets, func(b *budget) bool { return b.pool == p })
	if i < 0 {
		i, rt.budgets = len(rt.budgets), append(rt.budgets, newBudget(p))
	}
	return rt.budgets[i]
}

// share puts the pool in place in every copy of ORT in the process. There is
// no telling which of them a binding uses. It needs rt.mu.
func (rt *Runtime) share() error {
	libs, err := capi.Loaded()
	if err != nil {
		return err
	}
	for _, lib := range libs {
		if lib.Env() == nil {
			continue // the program that libortshim.so serves has yet to make one
		}
		if rt.limited {
			if err := lib.LearnLoops(); err != nil {
				return err
			}
		}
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
