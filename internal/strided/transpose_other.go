//go:build !amd64 || purego

package strided

import "unsafe"

// transpose has no vector code here, and leaves every tile to the loop.
func (plane) transpose(_, _ unsafe.Pointer) bool { return false }
