//go:build !purego

package dtype

import "golang.org/x/sys/cpu"

// Without vectors the assembly converts nothing.
//
//nolint:unused // the linter does not read assembly
var vectors = cpu.X86.HasAVX2 && cpu.X86.HasF16C

// Each of these fills as much of dst as makes whole vectors, from a src that is
// no shorter, and returns how many elements that was.

//go:noescape
func narrowF16(dst []F16, src []float32) int

//go:noescape
func narrowBF16(dst []BF16, src []float32) int

//go:noescape
func widenF16(dst []float32, src []F16) int

//go:noescape
func widenBF16(dst []float32, src []BF16) int
