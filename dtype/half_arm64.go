//go:build !purego

package dtype

// These two fill as much of dst as makes whole vectors, from a src that is no
// shorter, and return how many elements that was.

//go:noescape
func narrowF16(dst []F16, src []float32) int

//go:noescape
func widenF16(dst []float32, src []F16) int

// Bfloat16 is left to the portable loops.

func narrowBF16([]BF16, []float32) int { return 0 }
func widenBF16([]float32, []BF16) int  { return 0 }
