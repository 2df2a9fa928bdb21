//go:build !(amd64 || arm64) || purego

package dtype

// Without vector code, every element is left to the portable loops.

func narrowF16([]F16, []float32) int   { return 0 }
func narrowBF16([]BF16, []float32) int { return 0 }
func widenF16([]float32, []F16) int    { return 0 }
func widenBF16([]float32, []BF16) int  { return 0 }
