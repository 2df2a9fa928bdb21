package dtype

import (
	"math"
	"strconv"

	"github.com/x448/float16"
)

// An F16 is a [Float16] element: an IEEE 754 half-precision number.
type F16 = float16.Float16

// A BF16 is a [BFloat16] element: the upper half of a float32.
type BF16 uint16

// Float32 returns b exactly.
func (b BF16) Float32() float32 { return math.Float32frombits(uint32(b) << 16) }

// String returns b in decimal.
func (b BF16) String() string { return strconv.FormatFloat(float64(b.Float32()), 'g', -1, 32) }

// NewBF16 returns the BF16 nearest to f, with ties to even. A NaN stays one.
func NewBF16(f float32) BF16 {
	const magnitude, infinity, quiet = 1<<31 - 1, 0xFF << 23, 1 << 6
	bits := math.Float32bits(f)
	if bits&magnitude > infinity { // rounding a NaN's payload could carry it into infinity
		return BF16(bits>>16 | quiet)
	}
	return BF16((bits + 0x7FFF + bits>>16&1) >> 16)
}

// A Half is a 16-bit float.
type Half interface{ F16 | BF16 }

// Narrow converts src into dst, rounding to nearest with ties to even. Like
// copy, it stops at the end of the shorter slice and returns that length. The
// slices must not overlap. Every processor gives the same bits.
func Narrow[T Half](dst []T, src []float32) int {
	n := min(len(dst), len(src))
	switch dst := any(dst[:n]).(type) {
	case []F16:
		for i := narrowF16(dst, src); i < n; i++ {
			dst[i] = float16.Fromfloat32(src[i])
		}
	case []BF16:
		for i := narrowBF16(dst, src); i < n; i++ {
			dst[i] = NewBF16(src[i])
		}
	}
	return n
}

// Widen converts src into dst exactly, with the conventions of [Narrow].
func Widen[T Half](dst []float32, src []T) int {
	n := min(len(dst), len(src))
	switch src := any(src).(type) {
	case []F16:
		for i := widenF16(dst[:n], src); i < n; i++ {
			dst[i] = src[i].Float32()
		}
	case []BF16:
		for i := widenBF16(dst[:n], src); i < n; i++ {
			dst[i] = src[i].Float32()
		}
	}
	return n
}
