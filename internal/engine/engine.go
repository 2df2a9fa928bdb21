// Package engine decides what happens when a model is loaded and when it is run.
// Every way into ortshim only translates to this package.
//
// A load: decide whether the session is served (serve.go), change its options,
// wait for memory, and let ORT load it. A run: wait for memory, let ORT run it,
// and if it is refused memory that others hold, run it again alone (work.go).
//
// A process has one engine, which a forked child inherits.
package engine

import (
	"fmt"
	"slices"
	"sync"

	"github.com/ortshim/go-ortshim/internal/budget"
	"github.com/ortshim/go-ortshim/internal/device"
	"github.com/ortshim/go-ortshim/internal/sys/fork"
	"github.com/ortshim/go-ortshim/internal/track"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/tensor"
)

var (
	// Host is the host's pool. It is set by the first [Configure] or [Serve], one
	// of which must come before any other call.
	Host *pool.Pool

	mu       sync.Mutex
	config   Config
	budgets  []*budget.Budget // the host's first; only appended to
	sessions []*Session       // oldest first

	savedConfig = fork.NewMap[struct{}, Config]("config")
)

func init() {
	if inherited, ok := savedConfig.Load(struct{}{}); ok {
		_ = configure(inherited) // it suited the parent
		inheritSessions()
	}
}

// Configure changes the process's settings, and fills in from the environment
// those that change leaves unset.
func Configure(change func(*Config) error) error {
	mu.Lock()
	defer mu.Unlock()
	next := config.clone()
	if err := change(&next); err != nil {
		return err
	}
	next, err := next.Resolved()
	if err != nil {
		return err
	}
	return configure(next)
}

// start is Configure with no change, the first time. After that it does nothing.
func start() error {
	if _, started := savedConfig.Load(struct{}{}); started {
		return nil
	}
	return Configure(func(*Config) error { return nil })
}

func configure(next Config) error {
	if Host == nil {
		host, err := pool.Host()
		if err != nil {
			return err
		}
		Host = host
		openHostBudget()
		budgets = []*budget.Budget{hostBudget}
	}
	if next.Debug && !config.Debug {
		track.Everyone.Add(1)
	} else if config.Debug && !next.Debug {
		track.Everyone.Add(-1)
	}
	config = next
	share()
	for _, b := range budgets {
		if err := b.Configure(config.settingsFor(b.Pool)); err != nil {
			return err
		}
	}
	follow()
	savedConfig.Store(struct{}{}, config)
	return nil
}

// Device returns a device, with the process's settings in force on its pools.
func Device(info memoryinfo.Info) (tensor.Device, error) {
	d, _, err := budgetsOf(info)
	return d, err
}

// budgetsOf returns the budgets that a session on a device draws on. Their order is
// the one in which all work joins queues.
func budgetsOf(info memoryinfo.Info) (d tensor.Device, drawnOn []*budget.Budget, err error) {
	if d, err = device.Open(info); err != nil {
		return d, nil, err
	}
	mu.Lock()
	defer mu.Unlock()
	for _, p := range []*pool.Pool{d.Memory, d.Pinned, Host} {
		if p == nil {
			continue
		}
		i := slices.IndexFunc(budgets, func(b *budget.Budget) bool { return b.Pool == p })
		if i < 0 {
			b := budget.New(p, nil)
			if err := b.Configure(config.settingsFor(p)); err != nil {
				return d, nil, fmt.Errorf("open %s: %w", info, err)
			}
			i, budgets = len(budgets), append(budgets, b)
		}
		drawnOn = append(drawnOn, budgets[i])
	}
	return d, drawnOn, nil
}

// Trim returns the idle memory of every device now, and says how many bytes.
func Trim() (released uint64) {
	mu.Lock()
	all := budgets
	mu.Unlock()
	for _, b := range all {
		released += b.Pool.Trim()
	}
	return released
}
