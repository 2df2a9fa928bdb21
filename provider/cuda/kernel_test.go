//go:build linux

package cuda_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ortshim/go-ortshim/internal/strided"
	_ "github.com/ortshim/go-ortshim/internal/tool/testenv/seeded"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/providertest"
	"github.com/ortshim/go-ortshim/tensor"
)

// The conformance suite's shapes are mostly too small to tile. These have tiles
// that are whole and ragged, under outer axes, for each size of element.
func TestGPUTransposesMatchAPlainLoop(t *testing.T) {
	gpu := open(t, 0, anyDriver(t))
	device, memory := gpu.Memory(), newDevice(t, gpu).Memory
	rapid.Check(t, func(r *rapid.T) {
		width := 1 << rapid.IntRange(0, 4).Draw(r, "log2 of width")
		shape := []int{rapid.IntRange(2, 3).Draw(r, "outer"), rapid.IntRange(15, 70).Draw(r, "rows"), rapid.IntRange(15, 70).Draw(r, "columns")}
		axes := make([]strided.Axis, len(shape))
		for stride, i := width, len(shape)-1; i >= 0; i-- {
			axes[i] = strided.Axis{N: shape[i], Dst: stride}
			stride *= shape[i] + rapid.IntRange(0, 1).Draw(r, "gap")
		}
		stride := width
		for _, i := range rapid.SampledFrom([][]int{{1, 2, 0}, {1, 0, 2}, {0, 1, 2}}).Draw(r, "source order") {
			axes[i].Src = stride * rapid.SampledFrom([]int{1, -1}).Draw(r, "direction")
			stride *= shape[i]
		}

		plan, c := strided.Plan{Width: width}, provider.StridedCopy{Width: uint64(width), Rank: len(axes)}
		for i, a := range axes {
			plan.Add(a)
			c.Axes[i] = provider.Axis(a)
		}
		to, from := plan.Extents()
		plan.Src = -from.Start
		want, source := providertest.Noise(to.Len()+4096, 0), providertest.Noise(from.Len(), 1)
		dst, src := alloc(t, memory, uint64(len(want))), alloc(t, memory, uint64(len(source)))
		defer func() { require.NoError(r, memory.Free(dst)); require.NoError(r, memory.Free(src)) }()
		require.NoError(r, device.Write(dst, want))
		require.NoError(r, device.Write(src, source))

		c.Dst, c.Src = dst, src+provider.Addr(plan.Src)
		require.NoError(r, device.(provider.StridedCopier).CopyStrided(c))
		for to, from := range plan.Runs {
			copy(want[to:], source[from:from+width])
		}
		got := slices.Clone(want)
		require.NoError(r, device.Read(got, dst))
		providertest.RequireSameBytes(r, want, got)
	})
}

func TestCopiesWorkWithAndWithoutAPTXCompiler(t *testing.T) {
	for jit := range uint64(2) {
		fake, config := newFake(t)
		fake.Set("jit", jit)
		d := newDevice(t, open(t, 0, config))
		host, err := tensor.FromSlice([]int32{1, 2, 3, 4, 5, 6}, 6)
		require.NoError(t, err)
		src, err := host.To(d)
		require.NoError(t, err)
		dst, err := host.To(d)
		require.NoError(t, err)

		require.NoError(t, tensor.CopyStrided(dst, tensor.Window{Strides: []int{2, 1}}, src, tensor.Window{Strides: []int{1, 3}}, []int{3, 2}))
		got, err := tensor.ToSlice[int32](dst)
		require.NoError(t, err)
		require.Equal(t, []int32{1, 4, 2, 5, 3, 6}, got)
		require.Equal(t, jit, fake.Get("launches"))
		for _, x := range []*tensor.Tensor{host, src, dst} {
			require.NoError(t, x.Close())
		}
	}
}
