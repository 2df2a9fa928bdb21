package pool

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/ortshim/go-ortshim/pool/internal/heap"
	"github.com/ortshim/go-ortshim/provider"
)

// DefaultIdleWindow is the default for [Settings.IdleWindow].
const DefaultIdleWindow = 3 * time.Second

// ParseIdleWindow reads a [Settings.IdleWindow] as people type it: "30s", "2 m".
func ParseIdleWindow(text string) (time.Duration, error) {
	window, err := time.ParseDuration(strings.ToLower(strings.Join(strings.Fields(text), "")))
	if err != nil || window <= 0 {
		return 0, fmt.Errorf("%q is not a time above zero, such as 30s or 2m", text)
	}
	return window, nil
}

// Settings tune a pool. The zero value is the default.
type Settings struct {
	// Limit is the most bytes that the pool may hold, or zero for no limit.
	// It holds whole pages of [provider.PageSize].
	Limit uint64
	// Backer, if set, must agree to all of the pool's growth.
	Backer Backer
	// IdleWindow is how long memory must go unused before it is returned.
	IdleWindow time.Duration
	// Poison overwrites every block as it is handed out (with 0xFF, a NaN in
	// most floating-point types) and as it is freed (with 0xDB), so that reads
	// of uninitialised or freed memory show. A write to a block's padding gives
	// [ErrOverrun] when it is freed. Poison needs host-accessible memory.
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
	inHeap := settings.forHeap()
	p.gate.Configure(inHeap)
	if p.gate.Stats().Committed > inHeap.Limit {
		p.Trim()
	}
	return nil
}

func (s Settings) forHeap() heap.Settings {
	return heap.Settings{
		Limit:    cmp.Or(s.Limit, math.MaxUint64),
		Window:   uint64(max(cmp.Or(s.IdleWindow, DefaultIdleWindow).Microseconds(), 1)),
		OnCredit: s.Backer != nil,
		Poison:   s.Poison,
	}
}
