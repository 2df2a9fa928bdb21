//go:build !(linux && (amd64 || arm64) && go1.26 && !go1.28 && !race && !asan && !msan)

package heap

// Trampoline returns zero: this build cannot enter Go without the runtime.
func Trampoline() uintptr { return 0 }
