package ortshim_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ortshim/go-ortshim/dtype"
	_ "github.com/ortshim/go-ortshim/internal/tool/testenv/seeded"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

func TestHalfFloats(t *testing.T) {
	out := mustRun(t, openModel(t, "half"), ortshim.Inputs{
		"f16":  vector[dtype.F16](0x3c00, 0xc100, 0x0001),
		"bf16": vector[dtype.BF16](0x3f80, 0xc020, 0x7f80),
	})
	assert.Equal(t, []dtype.F16{0x4000, 0xc500, 0x0002}, must(tensor.Data[dtype.F16](out["f16_doubled"])))
	assert.Equal(t, []dtype.BF16{0x4000, 0xc0a0, 0x7f80}, must(tensor.Data[dtype.BF16](out["bf16_doubled"])))
	assert.Equal(t, 6, out["f16_doubled"].Size())
}

func TestScalarAndEmptyTensors(t *testing.T) {
	sum := mustRun(t, openModel(t, "scalar"), ortshim.Inputs{"x": vector[float32](1, 2)})["sum"]
	assert.Empty(t, sum.Shape())
	assert.Equal(t, []float32{3}, floats(sum))

	empty := mustRun(t, openModel(t, "add"), ortshim.Inputs{"x": vector[float32](), "y": zeros(0)})["sum"]
	assert.Equal(t, []int{0}, empty.Shape())
}

func TestStringsKeepEveryByte(t *testing.T) {
	s := openModel(t, "strings")
	rapid.Check(t, func(t *rapid.T) {
		names, want := []string{}, []string{}
		for _, name := range rapid.SliceOf(rapid.SliceOf(rapid.Byte())).Draw(t, "names") {
			names, want = append(names, string(name)), append(want, "hello, "+string(name))
		}
		out, err := s.Run(t.Context(), ortshim.Inputs{"names": must(tensor.FromStrings(names, len(names)))})
		require.NoError(t, err)
		defer out.Close()
		require.Equal(t, want, must(tensor.Strings(out["greetings"])))
	})
}

func TestSequenceGrowsFromEmpty(t *testing.T) {
	s := openModel(t, "sequence")
	items := must(tensor.NewSequence())
	defer items.Close()
	var want []float32
	for n := range 3 {
		item := slices.Repeat([]float32{float32(n)}, n+1)
		want = append(want, item...)
		out := mustRun(t, s, ortshim.Inputs{"items": items, "item": vector(item...)})
		require.NoError(t, items.Close())
		items = out["appended"]
		assert.Equal(t, want, floats(out["joined"]))
		assert.Equal(t, item, floats(must(tensor.Items(items))[n]))
	}

	wrong := must(tensor.NewSequence(vector[int64](1)))
	defer wrong.Close()
	_, err := s.Run(t.Context(), ortshim.Inputs{"items": wrong, "item": zeros(1)})
	assert.ErrorContains(t, err, "want sequence of float32[?], got a sequence of int64")
}

func TestSequenceOfMaps(t *testing.T) {
	scores := must(tensor.FromSlice([]float32{1, 2, 3, 4, 5, 6}, 2, 3))
	out := mustRun(t, openModel(t, "zipmap"), ortshim.Inputs{"scores": scores})
	assert.Equal(t, []int{2}, out["by_id"].Shape())
	assert.Equal(t, map[int64]float32{10: 1, 20: 2, 30: 3}, must(tensor.ToMap[int64, float32](must(tensor.Items(out["by_id"]))[0])))
	assert.Equal(t, map[string]float32{"ant": 4, "bee": 5, "cat": 6}, must(tensor.ToMap[string, float32](must(tensor.Items(out["by_name"]))[1])))
}

func TestMapInput(t *testing.T) {
	s := openModel(t, "counts")
	counts := must(tensor.NewMap(must(tensor.FromStrings([]string{"bee"}, 1)), vector[float32](3)))
	defer counts.Close()
	assert.Equal(t, []float32{0, 3}, floats(mustRun(t, s, ortshim.Inputs{"counts": counts})["row"]))

	wrong := must(tensor.NewMap(vector[int64](1), vector[float32](3)))
	defer wrong.Close()
	_, err := s.Run(t.Context(), ortshim.Inputs{"counts": wrong})
	assert.ErrorContains(t, err, "want map from string to float32, got a map from int64 to float32")
}

func TestOptionals(t *testing.T) {
	s := openModel(t, "optional")
	for _, in := range []ortshim.Inputs{nil, {"maybe": nil}} {
		out := mustRun(t, s, in)
		assert.Contains(t, out, "same")
		assert.Nil(t, out["same"])
		assert.Equal(t, []bool{false}, must(tensor.Data[bool](out["present"])))
	}
	x := pooled(1, 2)
	out, into := mustRun(t, s, ortshim.Inputs{"maybe": x}), ortshim.Outputs{"same": zeros(2)}
	require.NoError(t, s.RunInto(t.Context(), ortshim.Inputs{"maybe": x}, into))
	require.NoError(t, x.Close())
	assert.Equal(t, []float32{1, 2}, floats(out["same"]))
	assert.Equal(t, []float32{1, 2}, floats(into["same"]))
	assert.ErrorContains(t, s.RunInto(t.Context(), nil, into), "the optional is empty")
}

func TestOutputsShareNothingWithInputsOrWeights(t *testing.T) {
	s, x := openModel(t, "aliases"), pooled(5, 6)
	want := map[string][]float32{"x": {5, 6}, "same": {5, 6}, "weight": {1, 2}, "folded": {2, 4}}
	in, into := ortshim.Inputs{"x": x}, ortshim.Outputs{}
	scribbled := mustRun(t, s, in)
	for name := range want {
		clear(floats(scribbled[name]))
		into[name] = zeros(2)
	}
	out := mustRun(t, s, in)
	require.NoError(t, s.RunInto(t.Context(), in, into))
	require.NoError(t, x.Close())
	require.NoError(t, s.Close())
	for name, values := range want {
		assert.Equal(t, values, floats(out[name]), name)
		assert.Equal(t, values, floats(into[name]), name)
	}
	assert.Equal(t, want["x"], floats(must(tensor.Items(out["listed"]))[0]))
}
