//go:build !purego

package strided

import "golang.org/x/sys/cpu"

const (
	minVectorRun = 2 << 10
	minStreamRun = 64 << 10 // long enough to pay for the fence at its end
)

// On AMD's processors Go's copy moves 32 bytes at a time, and judges by the one
// run whether to bypass the cache. On Intel's it uses REP MOVSB, and is kept.
var vectorRuns = cpu.X86.HasAVX512F && madeByAMD()

// copyRun copies between slices of one length that do not overlap. Stream says
// that the whole copy will not fit in the cache.
func copyRun(dst, src []byte, stream bool) {
	if vectorRuns && len(src) >= minVectorRun {
		copyVectors(dst, src, stream && len(src) >= minStreamRun)
	} else {
		copy(dst, src)
	}
}

func madeByAMD() bool

// copyVectors is copyRun for at least 256 bytes.
//
//go:noescape
func copyVectors(dst, src []byte, stream bool)
