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
	// Follow, if set, gives a Limit that changes with circumstances. It is asked,
	// one call at a time, by Configure and RefreshLimit, when the pool starts to
	// grow, and before an allocation is refused.
	Follow func() uint64
	// Headroom keeps a sixteenth of Limit for requests that cannot be refused.
	// See [Pool.Insist].
	Headroom bool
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
	if settings.Follow != nil {
		settings.Limit = settings.Follow()
	}
	p.settings = settings
	p.enforce()
	return nil
}

// RefreshLimit asks [Settings.Follow] for the limit, and reports whether it rose.
func (p *Pool) RefreshLimit() (raised bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.settings.Follow == nil {
		return false
	}
	before := p.settings.Limit
	p.settings.Limit = p.settings.Follow()
	p.enforce()
	return p.settings.Limit > before
}

// Usable returns how many bytes of pages ordinary blocks may occupy.
func (s Settings) Usable() uint64 {
	limit := cmp.Or(s.Limit, math.MaxUint64)
	if s.Headroom {
		limit -= limit / 16 &^ (provider.PageSize - 1)
	}
	return limit
}

// enforce needs p.mu.
func (p *Pool) enforce() {
	settings := p.settings.forHeap()
	p.gate.Configure(settings)
	if p.gate.Stats().Committed > settings.Limit {
		p.Trim()
	}
}

func (s Settings) forHeap() heap.Settings {
	limit := cmp.Or(s.Limit, math.MaxUint64)
	return heap.Settings{
		Limit:    limit,
		Headroom: limit - s.Usable(),
		Window:   uint64(max(cmp.Or(s.IdleWindow, DefaultIdleWindow).Microseconds(), 1)),
		Recheck:  s.Follow != nil,
		Poison:   s.Poison,
	}
}
