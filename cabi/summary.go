//go:build linux

package main

// #include "bridge.h"
import "C"

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/internal/engine"
)

//export ortshim_go_summarize
func ortshim_go_summarize(format *C.char) C.ortshim_status {
	return export(func() (err error) {
		if engine.Host == nil {
			return nil
		}
		stats := engine.Snapshot()
		if C.GoString(format) == "json" {
			return json.NewEncoder(os.Stderr).Encode(stats)
		}
		for _, device := range stats.Devices {
			fmt.Fprintln(os.Stderr, summary(device))
		}
		return nil
	})
}

func summary(s engine.DeviceStats) string {
	line := fmt.Sprintf("ortshim: %s: %d allocations; at the peak, %s live and %s committed",
		s.Device, s.Allocs, bytesize.Format(s.Peak), bytesize.Format(s.PeakCommitted))
	if s.Limit != 0 {
		line += fmt.Sprintf("; limit %s, with %d waits and %d refusals", bytesize.Format(s.Limit), s.Waits, s.Refusals)
	}
	return line
}
