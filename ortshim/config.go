package ortshim

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/pool"
)

// Config holds the settings for [Install]. The zero value suits most programs.
type Config struct {
	// Library is the path of ORT's shared library, version 1.23 or newer. If it
	// is empty, Install uses the first of:
	//
	//  1. the ORT that is already in the process;
	//  2. the path given to yalue's SetSharedLibraryPath;
	//  3. $ORTSHIM_LIBRARY;
	//  4. the build that `ortshim install` put in the user's cache.
	Library string

	// Limit is the most bytes of host memory that the pool may hold. Zero means
	// $ORTSHIM_LIMIT, such as "2GiB", or else no limit.
	Limit int64

	// IdleWindow is how long memory must go unused before it returns to the
	// system, which happens within two windows. Zero means three seconds.
	IdleWindow time.Duration

	// Poison overwrites host blocks as they are handed out and freed, so that a
	// read of uninitialised or freed memory shows. It is slow.
	Poison bool
}

func (c Config) poolSettings() (pool.Settings, error) {
	limit := c.Limit
	if limit < 0 {
		return pool.Settings{}, fmt.Errorf("negative Config.Limit %d", limit)
	}
	if text := os.Getenv("ORTSHIM_LIMIT"); limit == 0 && strings.TrimSpace(text) != "" {
		var err error
		if limit, err = bytesize.Parse(text); err != nil {
			return pool.Settings{}, fmt.Errorf("ORTSHIM_LIMIT: %w", err)
		}
	}
	return pool.Settings{Limit: uint64(limit), IdleWindow: c.IdleWindow, Poison: c.Poison}, nil
}
