//go:build !darwin

package metal

import (
	"errors"
	"runtime"
)

func defaultDevice() (device, error) {
	return nil, errors.New("Metal needs macOS, not " + runtime.GOOS) //nolint:staticcheck // a proper noun
}
