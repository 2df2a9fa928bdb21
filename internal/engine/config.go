package engine

import (
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

// Config is the process's settings. The Go API's Config, which converts to it,
// describes each.
type Config struct {
	Library      string // only for that way in
	Limit        int64
	DeviceLimits map[memoryinfo.Info]int64
	CUDAOptions  map[string]string
	IdleWindow   time.Duration
	Debug        bool
}

func (c Config) clone() Config {
	c.DeviceLimits, c.CUDAOptions = maps.Clone(c.DeviceLimits), maps.Clone(c.CUDAOptions)
	return c
}

// Resolved checks a Config, and fills it in from the environment.
func (c Config) Resolved() (_ Config, err error) {
	text := strings.TrimSpace(os.Getenv("ORTSHIM_LIMIT"))
	switch {
	case c.Limit < 0:
		return c, fmt.Errorf("negative Config.Limit %d; use NoLimit for none", c.Limit)
	case c.IdleWindow < 0:
		return c, fmt.Errorf("negative Config.IdleWindow %s", c.IdleWindow)
	case c.Limit == 0 && text != "":
		if c.Limit, err = bytesize.ParseLimit(text); err != nil {
			return c, fmt.Errorf("ORTSHIM_LIMIT: %w", err)
		}
	}
	if text := strings.TrimSpace(os.Getenv("ORTSHIM_IDLE_WINDOW")); text != "" && c.IdleWindow == 0 {
		if c.IdleWindow, err = pool.ParseIdleWindow(text); err != nil {
			return c, fmt.Errorf("ORTSHIM_IDLE_WINDOW: %w", err)
		}
	}
	if text := strings.TrimSpace(os.Getenv("ORTSHIM_DEBUG")); text != "" && !c.Debug {
		if c.Debug, err = strconv.ParseBool(text); err != nil {
			return c, fmt.Errorf("ORTSHIM_DEBUG is %q; want 1 or 0", text)
		}
	}
	if _, err := sharedLimit(); err != nil {
		return c, err
	}
	for info, limit := range c.DeviceLimits {
		if limit < 0 || info == memoryinfo.Host {
			return c, fmt.Errorf("bad Config.DeviceLimits entry %s: %d; want a size for memory other than the host's", info, limit)
		}
	}
	return c.clone(), nil
}

// settingsFor needs mu.
func (c Config) settingsFor(p *pool.Pool) pool.Settings {
	info := p.Provider().Info()
	settings, limit := pool.Settings{IdleWindow: c.IdleWindow}, c.DeviceLimits[info]
	if info == memoryinfo.Host {
		settings.Poison, limit = c.Debug, c.Limit
	}
	if limit != bytesize.None {
		settings.Limit = uint64(limit)
	}
	if sharing && (info == memoryinfo.Host || info.Kind() == memoryinfo.CUDAPinned) {
		shared.Include(p)
		settings.Backer = shared
	}
	return settings
}
