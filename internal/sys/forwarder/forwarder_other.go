//go:build !linux

package forwarder

import (
	"errors"
	"fmt"
	"runtime"
)

// New fails: it needs Linux.
func New(map[string]uintptr) (string, error) {
	return "", fmt.Errorf("make a forwarding library on %s: %w", runtime.GOOS, errors.ErrUnsupported)
}
