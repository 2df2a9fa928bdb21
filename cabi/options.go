//go:build linux

package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/internal/engine"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

// setOptions changes config as the options of ortshim_open say.
func setOptions(config *engine.Config, options string) error {
	for option := range strings.SplitSeq(options, ",") {
		if strings.TrimSpace(option) == "" {
			continue
		}
		key, value, _ := strings.Cut(option, "=")
		if err := set(config, strings.TrimSpace(key), strings.TrimSpace(value)); err != nil {
			return badArgument(fmt.Errorf("option %q: %w", option, err))
		}
	}
	return nil
}

func set(config *engine.Config, key, value string) (err error) {
	if device, ok := strings.CutPrefix(key, "limit."); ok {
		return setLimit(config, device, value)
	}
	switch key {
	case "limit":
		err = setLimit(config, "cpu", value)
	case "idle_window":
		config.IdleWindow, err = pool.ParseIdleWindow(value)
	case "debug":
		if config.Debug, err = strconv.ParseBool(value); err != nil {
			err = errors.New("want true or false")
		}
	default:
		err = errors.New("unknown; want limit, limit.DEVICE, idle_window or debug")
	}
	return err
}

func setLimit(config *engine.Config, device, value string) error {
	info, err := memoryinfo.Parse(device)
	if err != nil {
		return err
	}
	limit, err := bytesize.ParseLimit(value)
	if err != nil {
		return err
	}
	switch {
	case info == memoryinfo.Host:
		config.Limit = limit
	case config.DeviceLimits == nil:
		config.DeviceLimits = map[memoryinfo.Info]int64{info: limit}
	default:
		config.DeviceLimits[info] = limit
	}
	return nil
}
