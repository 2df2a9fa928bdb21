//go:build linux

package main

// #include "bridge.h"
import "C"

import (
	"encoding/json"
	"fmt"
	"log"
	"syscall"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/internal/engine"
)

// stderr is the process's standard error. Writing to os.Stderr would end the program
// if that were a broken pipe, even one that ignores SIGPIPE.
type stderr struct{}

func (stderr) Write(text []byte) (int, error) { return syscall.Write(syscall.Stderr, text) }

func init() { log.SetOutput(stderr{}) } // and so log/slog's

//export ortshim_go_summarize
func ortshim_go_summarize(format *C.char) C.ortshim_status {
	return export(func() (err error) {
		if engine.Host == nil {
			return nil
		}
		stats := engine.Snapshot()
		if C.GoString(format) == "json" {
			return json.NewEncoder(stderr{}).Encode(stats)
		}
		for _, device := range stats.Devices {
			fmt.Fprintln(stderr{}, summary(device))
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
