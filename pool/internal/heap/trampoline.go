//go:build linux && (amd64 || arm64) && go1.26 && !go1.28 && !race && !asan && !msan

package heap

// The constraint above lists what CI has verified. Entering Go without the
// runtime is outside Go's promises, so each new release must earn its place.

var (
	trampoline uintptr // set by the assembly file
	// A func value is how assembly reaches a function's register-based entry.
	// The stack-based one would load the real goroutine.
	enter = Enter //nolint:unused // read by the assembly file
)

// Trampoline returns the address of a C function that calls [Enter] on the
// caller's stack, or zero if this build has none.
func Trampoline() uintptr { return trampoline }
