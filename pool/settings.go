package pool

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/ortshim/go-ortshim/pool/internal/heap"
	"github.com/ortshim/go-ortshim/provider"
)

// DefaultIdleWindow is the default for [Settings.IdleWindow].
const DefaultIdleWindow = 3 * time.Second

// Settings tune a pool. The zero value is the default.
type Settings struct {
	// Limit is the most bytes that the pool may hold, or zero for no limit.
	// It holds whole pages of [provider.PageSize].
	Limit uint64
	// IdleWindow is how long memory must go unused before it is returned.
	IdleWindow time.Duration
	// Poison overwrites every block as it is handed out (with 0xFF, a NaN in
	// most floating-point types) and as it is freed (with 0xDB), so that reads
	// of uninitialised or freed memory show. It needs host-accessible memory.
	Poison bool
}

// Settings returns the settings in force.
func (p *Pool) Settings() Settings {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.settings
}

// Configure replaces the pool's settings. Live blocks are unaffected, even if
// they exceed a new limit.
func (p *Pool) Configure(settings Settings) error {
	info := p.provider.Info()
	if settings.IdleWindow < 0 {
		return fmt.Errorf("pool on %s: idle window %s is negative", info, settings.IdleWindow)
	}
	if settings.Poison && !info.HostAccessible() {
		return fmt.Errorf("poison memory on %s, which the host cannot reach: %w", info, provider.ErrUnsupported)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.settings = settings
	p.gate.Configure(settings.forHeap())
	if settings.Limit != 0 && p.gate.Stats().Committed > settings.Limit {
		p.Trim()
	}
	return nil
}

func (s Settings) forHeap() heap.Settings {
	return heap.Settings{
		Limit:  cmp.Or(s.Limit, math.MaxUint64),
		Window: uint64(max(cmp.Or(s.IdleWindow, DefaultIdleWindow).Microseconds(), 1)),
		Poison: s.Poison,
	}
}
