package tensortest

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ortshim/go-ortshim/dtype"
	_ "github.com/ortshim/go-ortshim/internal/tool/testenv/seeded" // the suite is repeatable
	"github.com/ortshim/go-ortshim/provider/providertest"
	"github.com/ortshim/go-ortshim/tensor"
)

// A trial is one copy, and what it should do.
type trial struct {
	dst, src layout
	run      func(dst, src *tensor.Tensor) error
	shape    []int
	// elements says which element of each parent an index in shape stands for.
	elements func(index []int) (to, from int)
}

// One type of each width.
var widths = rapid.SampledFrom([]dtype.Type{
	dtype.Float32, dtype.Uint8, dtype.Float16, dtype.Int64, dtype.Complex128, dtype.Int4, dtype.Uint2,
})

func testCopies(t *testing.T, d, other tensor.Device) {
	for route, ends := range map[string][]tensor.Device{ // the destination, then any other source
		"within":   {d, d},
		"overlap":  {d},
		"upload":   {d, tensor.CPU},
		"download": {tensor.CPU, d},
		"across":   {d, other},
	} {
		for name, draw := range map[string]func(*rapid.T, dtype.Type) trial{
			"Copy": drawCopy, "Assign": drawAssign, "CopyZone": drawZone, "CopyStrided": drawStrided, "CopyBytes": drawBytes,
		} {
			t.Run(route+"/"+name, rapid.MakeCheck(func(t *rapid.T) {
				typ := widths.Draw(t, "type")
				draw(t, typ).check(t, typ, ends)
			}))
		}
	}
}

// check compares the whole of the destination's buffer with the naive loop's.
func (c trial) check(t *rapid.T, typ dtype.Type, ends []tensor.Device) {
	var (
		size     = max(c.dst.size(typ), c.src.size(typ)) + 5
		buffers  []*tensor.Buffer
		contents [][]byte
	)
	for i, d := range ends {
		b, err := d.Alloc(tensor.Request{Size: size, Kinds: []tensor.Kind{tensor.DevicePool}, Uninitialized: true})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, b.Close()) })
		buffers, contents = append(buffers, b), append(contents, providertest.Noise(size, byte(i)))
		require.NoError(t, tensor.Write(b, 0, contents[i]))
	}
	last := len(ends) - 1
	require.NoError(t, c.run(c.dst.view(t, buffers[0], typ), c.src.view(t, buffers[last], typ)))

	want, source, bits := slices.Clone(contents[0]), contents[last], typ.Bits()
	step := min(bits, 8)
	mask := byte(1<<step - 1)
	for index := range indices(c.shape) {
		to, from := c.elements(index)
		for bit := 0; bit < bits; bit += step {
			to, from := 8*c.dst.base+to*bits+bit, 8*c.src.base+from*bits+bit
			want[to/8] = want[to/8]&^(mask<<(to%8)) | source[from/8]>>(from%8)&mask<<(to%8)
		}
	}
	got, err := tensor.ReadAll[byte](buffers[0])
	require.NoError(t, err)
	providertest.RequireSameBytes(t, want, got)
}

// zoneTrial copies a box between origins in views of the given shapes.
func zoneTrial(t *rapid.T, typ dtype.Type, dstShape, to, srcShape, from, shape []int) trial {
	dst := drawLayout(t, typ, dstShape, rapid.Bool().Draw(t, "plain destination"))
	src := drawLayout(t, typ, srcShape, rapid.Bool().Draw(t, "plain source"))
	return trial{dst: dst, src: src, shape: shape, elements: func(index []int) (int, int) {
		return dst.element(to, index), src.element(from, index)
	}}
}

// grow returns a shape that holds the given one at some origin, and is longer
// only along axes.
func grow(t *rapid.T, shape []int, axes ...int) (outer, origin []int) {
	outer, origin = slices.Clone(shape), make([]int, len(shape))
	for _, axis := range axes {
		extra := rapid.IntRange(0, max(1, 6/len(axes))).Draw(t, "extra")
		outer[axis] += extra
		origin[axis] = rapid.IntRange(0, extra).Draw(t, "origin")
	}
	return outer, origin
}

func drawCopy(t *rapid.T, typ dtype.Type) trial {
	shape := drawShape(t)
	c := zoneTrial(t, typ, shape, nil, shape, nil, shape)
	c.run = tensor.Copy
	return c
}

func drawAssign(t *rapid.T, typ dtype.Type) trial {
	shape := drawShape(t)
	if len(shape) == 0 {
		shape = []int{1}
	}
	axis := rapid.IntRange(0, len(shape)-1).Draw(t, "along")
	outer, to := grow(t, shape, axis)
	c := zoneTrial(t, typ, outer, to, shape, nil, shape)
	c.run = func(dst, src *tensor.Tensor) error { return tensor.Assign(dst, axis, to[axis], src) }
	return c
}

func drawZone(t *rapid.T, typ dtype.Type) trial {
	shape := drawShape(t)
	dstShape, to := grow(t, shape, count(len(shape))...)
	srcShape, from := grow(t, shape, count(len(shape))...)
	c := zoneTrial(t, typ, dstShape, to, srcShape, from, shape)
	c.run = func(dst, src *tensor.Tensor) error { return tensor.CopyZone(dst, to, src, from, shape) }
	return c
}

func drawStrided(t *rapid.T, typ dtype.Type) trial {
	shape := drawShape(t)
	to, dstLen := drawWindow(t, shape, 1, 1, -1)
	from, srcLen := drawWindow(t, shape, 1, 1, -1, 0)
	return trial{
		dst: drawLayout(t, typ, []int{dstLen}, true), src: drawLayout(t, typ, []int{srcLen}, true), shape: shape,
		run: func(dst, src *tensor.Tensor) error { return tensor.CopyStrided(dst, to, src, from, shape) },
		elements: func(index []int) (int, int) {
			dst, src := to.Offset, from.Offset
			for axis, i := range index {
				dst, src = dst+i*to.Strides[axis], src+i*from.Strides[axis]
			}
			return dst, src
		},
	}
}

// drawWindow nests the axes in any order, with gaps, and multiplies each stride
// by one of the signs. It also returns the least length that holds the window.
func drawWindow(t *rapid.T, shape []int, signs ...int) (w tensor.Window, length int) {
	w = tensor.Window{Offset: rapid.IntRange(0, 3).Draw(t, "offset"), Strides: make([]int, len(shape))}
	length = w.Offset + 1
	stride := 1
	for _, axis := range rapid.Permutation(count(len(shape))).Draw(t, "order") {
		stride += rapid.SampledFrom([]int{0, 0, 0, 1}).Draw(t, "gap")
		w.Strides[axis] = stride * rapid.SampledFrom(signs).Draw(t, "sign")
		reach := w.Strides[axis] * max(shape[axis]-1, 0)
		w.Offset -= min(reach, 0)
		length += max(reach, -reach)
		stride *= max(shape[axis], 1)
	}
	return w, length
}

func drawBytes(t *rapid.T, typ dtype.Type) trial {
	unit := max(8/typ.Bits(), 1) // the fewest elements that make whole bytes
	whole := func(label string) int { return unit * rapid.IntRange(0, 40).Draw(t, label) }
	to, from, n := whole("to"), whole("from"), whole("length")
	return trial{
		dst: drawLayout(t, typ, []int{to + n}, true), src: drawLayout(t, typ, []int{2, from + n}, true), shape: []int{n},
		run: func(dst, src *tensor.Tensor) error {
			return tensor.CopyBytes(dst, typ.Bytes(to), src, typ.Bytes(from), typ.Bytes(n))
		},
		elements: func(index []int) (int, int) { return to + index[0], from + index[0] },
	}
}
