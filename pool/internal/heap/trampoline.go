//go:build linux && (amd64 || arm64) && go1.26 && !go1.27 && !race && !asan && !msan

package heap

// The constraint above lists what CI has verified. Entering Go without the
// runtime is outside Go's promises, so each new release must earn its place.

// trampoline is set by the assembly file.
var trampoline uintptr

// Trampoline returns the address of a C function that calls [Enter] on the
// caller's stack, or zero if this build has none.
func Trampoline() uintptr { return trampoline }
