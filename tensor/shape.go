package tensor

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/strided"
)

// MaxRank is the most axes that a tensor can have.
const MaxRank = strided.MaxRank

// maxBytes bounds every size, so that a sum of a few, even counted in bits,
// cannot overflow.
const maxBytes = math.MaxInt >> 6

// SizeOf returns how many bytes a contiguous tensor takes, or says why there can
// be no such tensor.
func SizeOf(typ dtype.Type, shape ...int) (int, error) {
	count, err := countOf(typ, shape)
	return typ.Bytes(count), err
}

// countOf returns the number of elements in a valid shape.
func countOf(typ dtype.Type, shape []int) (int, error) {
	if typ.Bits() == 0 {
		return 0, fmt.Errorf("%w: %s has no fixed size", ErrType, typ)
	}
	if len(shape) > MaxRank {
		return 0, fmt.Errorf("%w: rank %d is above the limit of %d", ErrShape, len(shape), MaxRank)
	}
	count, bound := 1, uint(typ.Bits())
	for _, n := range shape {
		if n < 0 {
			return 0, fmt.Errorf("%w: %v has a negative length", ErrShape, show(shape))
		}
		var carry uint
		carry, bound = bits.Mul(bound, uint(max(n, 1))) // an empty tensor has strides too
		if carry != 0 || bound > maxBytes*8 {
			return 0, fmt.Errorf("%w: the size of %s%v overflows", ErrShape, typ, show(shape))
		}
		count *= n
	}
	return count, nil
}

// checkRange checks that [start, start+length) lies within [0, limit).
func checkRange(start, length, limit int, unit string) error {
	if start < 0 || length < 0 || length > limit-start { // start+length could overflow
		return rangeError(start, length, limit, unit)
	}
	return nil
}

func rangeError(start, length, limit int, unit string) error {
	fits := 0
	if start >= 0 {
		fits = max(limit-start, 0)
	}
	return fmt.Errorf("%w: asked for %d %s at %d, where %d of %d fit", ErrRange, length, unit, start, fits, limit)
}

// show copies a caller's slice for an error message. Formatting the slice
// itself would move it to the heap on every call, failing or not.
func show(values []int) []int { return slices.Clone(values) }
