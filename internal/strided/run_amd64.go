//go:build !purego

package strided

import "golang.org/x/sys/cpu"

// From 2 KiB on, Go's copy is REP MOVSB. On AMD's processors a vector loop is
// about half as fast again, until the run outgrows the last-level cache.
const minVectorRun, maxVectorRun = 2 << 10, 8 << 20

var vectorRuns = cpu.X86.HasAVX512F && madeByAMD()

// copyRun copies between slices of one length that do not overlap.
func copyRun(dst, src []byte) {
	if vectorRuns && len(src) >= minVectorRun && len(src) < maxVectorRun {
		copyVectors(dst, src)
	} else {
		copy(dst, src)
	}
}

func madeByAMD() bool

// copyVectors is copyRun for at least 256 bytes.
//
//go:noescape
func copyVectors(dst, src []byte)
