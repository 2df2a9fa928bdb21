package tensortest

import (
	"iter"
	"slices"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/tensor"
)

// A layout is a recipe for a view: a parent tensor in a buffer, transposed and
// then sliced. It works out where the view's elements lie without the package
// under test.
type layout struct {
	base          int   // where the parent starts, in bytes
	parent        []int // its shape
	order, origin []int // for each axis of the view: the parent's, and the first index
	shape         []int
}

// drawShape favours small shapes, and sometimes has one axis long enough for
// vectors, or for runs that a device copies one by one.
func drawShape(t *rapid.T) []int {
	shape := make([]int, rapid.IntRange(0, 8).Draw(t, "rank"))
	for i := range shape {
		shape[i] = 1 + rapid.IntRange(0, max(1, 24/(len(shape)*len(shape)))).Draw(t, "length")
	}
	if len(shape) > 0 {
		axis := rapid.IntRange(0, len(shape)-1).Draw(t, "axis")
		switch odds := rapid.IntRange(0, 15).Draw(t, "odds"); {
		case odds == 15:
			shape[axis] = 0
		case odds > 10 && len(shape) == 2:
			shape[0], shape[1] = min(shape[0], 3), 9000
		case odds > 7 && len(shape) <= 4:
			shape[axis] += 40
		}
	}
	return shape
}

// drawLayout returns a view of the shape. A plain one is contiguous.
func drawLayout(t *rapid.T, typ dtype.Type, shape []int, plain bool) layout {
	l := layout{
		base:   typ.Align() * rapid.IntRange(0, 3).Draw(t, "base"),
		parent: slices.Clone(shape), order: count(len(shape)), origin: make([]int, len(shape)), shape: shape,
	}
	if plain {
		return l
	}
	if rapid.Bool().Draw(t, "transposed") {
		l.order = rapid.Permutation(l.order).Draw(t, "order")
	}
	margin := rapid.SampledFrom([]int{0, 0, 0, 1, 2})
	for i, axis := range l.order {
		l.origin[i] = margin.Draw(t, "before")
		l.parent[axis] = l.origin[i] + shape[i] + margin.Draw(t, "after")
	}
	return l
}

// size returns how many bytes of buffer the layout needs.
func (l layout) size(typ dtype.Type) int { return l.base + (product(l.parent)*typ.Bits()+7)/8 }

// element returns the number, in the parent, of the element at origin + index.
func (l layout) element(origin, index []int) int {
	number := 0
	for axis, length := range l.parent {
		i := slices.Index(l.order, axis)
		number = number*length + l.origin[i] + index[i]
		if origin != nil {
			number += origin[i]
		}
	}
	return number
}

// view follows the recipe. It closes each step as soon as it has the next.
func (l layout) view(t *rapid.T, b *tensor.Buffer, typ dtype.Type) *tensor.Tensor {
	v, err := tensor.FromBuffer(b, l.base, typ, l.parent...)
	require.NoError(t, err)
	step := func(next *tensor.Tensor, err error) {
		require.NoError(t, v.Close())
		require.NoError(t, err)
		v = next
	}
	step(v.Transpose(l.order...))
	for axis, start := range l.origin {
		step(v.Slice(axis, start, start+l.shape[axis]))
	}
	t.Cleanup(func() { require.NoError(t, v.Close()) })
	return v
}

// indices yields every index of a shape, in one slice that it reuses.
func indices(shape []int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		index := make([]int, len(shape))
		for number := range product(shape) {
			for axis, length := range slices.Backward(shape) {
				index[axis], number = number%length, number/length
			}
			if !yield(index) {
				return
			}
		}
	}
}

func product(shape []int) int {
	n := 1
	for _, length := range shape {
		n *= length
	}
	return n
}

// count returns 0, 1, … n-1.
func count(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}
