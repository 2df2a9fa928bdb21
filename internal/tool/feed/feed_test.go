package feed

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/tensor"
	"github.com/ortshim/go-ortshim/tensor/npy"
)

// port declares an input whose axes are each a length or a name.
func port(name string, typ dtype.Type, axes ...any) ortshim.Port {
	p := ortshim.Port{Name: name, Type: typ}
	for _, axis := range axes {
		n, fixed := axis.(int)
		symbol, _ := axis.(string)
		if !fixed {
			n = -1
		}
		p.Shape, p.Symbols = append(p.Shape, n), append(p.Symbols, symbol)
	}
	return p
}

// build makes inputs from two lists of arguments, and checks that nothing leaks.
func build(t *testing.T, shapes, values string, ports ...ortshim.Port) (ortshim.Inputs, error) {
	t.Helper()
	host, err := pool.Host()
	require.NoError(t, err)
	before := host.Stats().InUse
	spec, err := Parse(strings.Fields(shapes), strings.Fields(values))
	if err != nil {
		return nil, err
	}
	in, err := spec.Make(ports)
	t.Cleanup(func() {
		assert.NoError(t, in.Close())
		assert.Equal(t, before, host.Stats().InUse)
	})
	return in, err
}

func elements[T dtype.Element](t *testing.T, x *tensor.Tensor) []T {
	t.Helper()
	data, err := tensor.Data[T](x)
	require.NoError(t, err)
	return data
}

func TestDecoderInputsAgree(t *testing.T) {
	ports := []ortshim.Port{
		port("input_ids", dtype.Int64, "batch_size", "sequence_length"),
		port("attention_mask", dtype.Int64, "batch_size", "past_sequence_length + 1"),
		port("position_ids", dtype.Int64, "batch_size", "sequence_length"),
		port("token_type_ids", dtype.Int32, "batch_size", "sequence_length"),
		port("past", dtype.Float16, "batch_size", 3, "past_sequence_length", 8),
	}
	in, err := build(t, "2x3", "", ports...)
	require.NoError(t, err)
	assert.Equal(t, []int64{1, 1, 1, 1, 1, 1}, elements[int64](t, in["attention_mask"]))
	assert.Equal(t, []int64{0, 1, 2, 0, 1, 2}, elements[int64](t, in["position_ids"]))
	assert.Equal(t, make([]int32, 6), elements[int32](t, in["token_type_ids"]))
	assert.Equal(t, []int{2, 3, 0, 8}, in["past"].Shape())

	in, err = build(t, "past=4x3x5x8", "", ports...)
	require.NoError(t, err)
	assert.Equal(t, []int{4, 5 + tokens}, in["attention_mask"].Shape())
}

func TestEveryTypeIsGeneratedRepeatably(t *testing.T) {
	for _, typ := range dtype.Types() {
		first, err := build(t, "", "", port("x", typ, "n", 3, "", ""))
		require.NoError(t, err)
		second, err := build(t, "", "", port("x", typ, "n", 3, "", ""))
		require.NoError(t, err)
		assert.Equal(t, []int{1, 3, side, side}, first["x"].Shape())
		a, _ := first["x"].Bytes()
		b, _ := second["x"].Bytes()
		assert.Equal(t, a, b, typ)
	}
	in, err := build(t, "", "", ortshim.Port{Name: "maps", Type: dtype.Sequence, Item: dtype.Map, Key: dtype.String, Value: dtype.Float32})
	require.NoError(t, err)
	assert.Equal(t, []int{2}, in["maps"].Shape())
}

func TestGivenValues(t *testing.T) {
	file := filepath.Join(t.TempDir(), "x.npy")
	x, err := tensor.FromSlice([]float32{1, 2}, 2)
	require.NoError(t, err)
	require.NoError(t, npy.Save(file, x))
	in, err := build(t, "", "x="+file+" big=9007199254740993 list=-1,2,3,4 flag=true",
		port("flag", dtype.Bool, "n"), port("x", dtype.Float32, "n"), port("big", dtype.Int64),
		port("list", dtype.Int8, "m", 2), port("sr", dtype.Int64))
	require.NoError(t, err)
	assert.Equal(t, []float32{1, 2}, elements[float32](t, in["x"]))
	assert.Equal(t, []bool{true, true}, elements[bool](t, in["flag"]))
	assert.Equal(t, []int64{1<<53 + 1}, elements[int64](t, in["big"]))
	assert.Equal(t, []int8{-1, 2, 3, 4}, elements[int8](t, in["list"]))
	assert.Equal(t, []int{2, 2}, in["list"].Shape())
	assert.Equal(t, []int64{16000}, elements[int64](t, in["sr"]))

	_, err = build(t, "3", file, port("x", dtype.Float32, "n"))
	assert.ErrorContains(t, err, "asked for [3]")
}

func TestBadArguments(t *testing.T) {
	for _, tc := range []struct{ shapes, values, want string }{
		{"x=1x", "", `"" is not a length`},
		{"x=-1", "", `"-1" is not a length`},
		{"x=1 x=2", "", "has one already"},
		{"1 x=2", "", "with and without its name"},
		{"", "y=1", `no input "y"`},
		{"", "x=256", `"256" is neither a .npy file nor of type uint8`},
		{"3", "1,2", "2 values do not fill [3]"},
		{"", "rows=1,2", "2 values do not fill [1 16]"},
		{"", "rows=1e50", "nor of type float32"},
		{"", "half=70000", "nor of type float16"},
		{"", "absent.npy", "absent.npy"},
		{"", "packed=1", "int4 cannot be given as text"},
		{"texts=99999999999", "", "strings"},
	} {
		_, err := build(t, tc.shapes, tc.values, port("x", dtype.Uint8, "n"), port("packed", dtype.Int4), port("texts", dtype.String, "m"),
			port("rows", dtype.Float32, "batch", 16), port("half", dtype.Float16))
		assert.ErrorContains(t, err, tc.want)
	}
}

func FuzzParseShape(f *testing.F) {
	for _, seed := range []string{"", "1x3x64x64", "2, 3", "0×+1", "1xx", "99999999999999999999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if shape, err := ParseShape(text); err == nil {
			again, err := ParseShape(strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", "x"))
			require.NoError(t, err)
			require.Equal(t, shape, again)
		}
	})
}

func FuzzValues(f *testing.F) {
	for _, seed := range []string{"1", "x=1,2", "NaN,-Inf", "true", "=", "x=,"} {
		f.Add(seed, uint8(dtype.Float32))
		f.Add(seed, uint8(dtype.Int16))
	}
	f.Fuzz(func(t *testing.T, arg string, typ uint8) {
		if strings.Contains(arg, ".npy") {
			return // which would open any file
		}
		if in, err := build(t, "", arg, port("x", dtype.Type(typ), "n", 2)); err == nil {
			require.Equal(t, dtype.Type(typ), in["x"].Type())
		}
	})
}
