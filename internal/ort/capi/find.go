package capi

import (
	"fmt"
	"iter"
	"os"
	"strings"

	"github.com/ortshim/go-ortshim/internal/sys/dl"
	"github.com/ortshim/go-ortshim/internal/sys/ortlib"
)

const (
	// EntryPoint is the one function that an ORT exports.
	EntryPoint = "OrtGetApiBase"
	// ownMark tells libortshim.so, which has that entry point too, from an ORT.
	ownMark = "ortshim_open"
)

// Open loads the ORT at path. Opening one file twice, by any path, gives the
// same Library.
func Open(path string) (*Library, error) {
	DefaultTelemetryOff()
	image, err := dl.Open(path)
	if err != nil {
		return nil, fmt.Errorf("load %q: %w; want %s", path, err, Accepted)
	}
	defer image.Close() // a Library has a reference of its own
	var l *Library
	base, err := BaseIn(image)
	if err == nil {
		l, err = At(base)
	}
	if err != nil {
		return nil, fmt.Errorf("load %q: %w", path, err)
	}
	return l, nil
}

// OpenDefault opens $ORTSHIM_LIBRARY, or else the build that `ortshim install` put
// in the user's cache.
func OpenDefault() (*Library, error) {
	if path := strings.TrimSpace(os.Getenv("ORTSHIM_LIBRARY")); path != "" {
		l, err := Open(path)
		if err != nil {
			return nil, fmt.Errorf("ORTSHIM_LIBRARY: %w", err)
		}
		return l, nil
	}
	path, err := ortlib.Find()
	if err != nil {
		return nil, fmt.Errorf("%w, or give its path in ORTSHIM_LIBRARY", err)
	}
	return Open(path)
}

// BaseIn returns the ORT, of whatever version, that a library is or depends on.
func BaseIn(image dl.Image) (Base, error) {
	entry := image.Symbol(EntryPoint)
	if entry == 0 {
		return 0, fmt.Errorf("it has no %s, so it is not %s", EntryPoint, Accepted)
	}
	return BaseAt(entry)
}

// BaseAt calls the entry point at an address, unless it is libortshim.so's.
func BaseAt(entry uintptr) (Base, error) {
	image := dl.Holding(entry)
	defer image.Close()
	if mark := image.Symbol(ownMark); mark != 0 && dl.PathOf(mark) == image.Path {
		return 0, fmt.Errorf("it is ortshim's own library; want %s", Accepted)
	}
	if base := baseFrom(entry); base != 0 {
		return base, nil
	}
	return 0, fmt.Errorf("its %s gives nothing; want %s", EntryPoint, Accepted)
}

// Loaded yields every ORT in the process, of whatever version: those that are
// libraries, in the order of their loading, and then any others that [At] knows.
// It may yield one twice.
func Loaded() iter.Seq[Base] {
	return func(yield func(Base) bool) {
		for image := range dl.Exporting(EntryPoint) {
			base, err := BaseIn(image)
			more := err != nil || yield(base)
			if image.Close(); !more {
				return
			}
		}
		for base := range identities.All() {
			if !yield(base) {
				return
			}
		}
	}
}

const telemetrySwitch = "ORT_DISABLE_TELEMETRY"

// DefaultTelemetryOff turns ORT's telemetry off unless the user has chosen.
// ORT reads the setting once, so this must come before it starts.
func DefaultTelemetryOff() {
	if os.Getenv(telemetrySwitch) == "" {
		_ = os.Setenv(telemetrySwitch, "1") // fails only for a malformed name
	}
}
