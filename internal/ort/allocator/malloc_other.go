//go:build !linux

package allocator

import "github.com/ortshim/go-ortshim/internal/ort/capi"

// WatchMalloc does nothing: only Linux has the limits that need it.
func WatchMalloc(*capi.Library) error { return nil }
