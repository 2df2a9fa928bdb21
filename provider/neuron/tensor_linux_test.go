package neuron_test

import (
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ortshim/go-ortshim/dtype"
	_ "github.com/ortshim/go-ortshim/internal/tool/testenv/seeded"
	"github.com/ortshim/go-ortshim/provider/neuron"
	"github.com/ortshim/go-ortshim/provider/neuron/neurontest"
)

func tensorOf[T dtype.Element](t testing.TB, core *neuron.Core, name string, data []T) *neuron.Tensor {
	t.Helper()
	x, err := neuron.FromSlice(core, name, neuron.Device, data)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, x.Close()) })
	return x
}

func setOf(t testing.TB, tensors ...*neuron.Tensor) *neuron.TensorSet {
	t.Helper()
	set := new(neuron.TensorSet)
	t.Cleanup(func() { assert.NoError(t, set.Close()) })
	for _, x := range tensors {
		require.NoError(t, set.Add(x))
	}
	return set
}

func requireHolds[T dtype.Element](t require.TestingT, want []T, x *neuron.Tensor) {
	got, err := neuron.ReadAll[T](x)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestTensorsMatchModel(t *testing.T) {
	fake := neurontest.New(t)
	checkTensors(t, []*neuron.Core{fake.Core(t, 0), fake.Core(t, 1)})
}

// checkTensors mixes cores and placements, and ranges that fit with others.
func checkTensors(t *testing.T, cores []*neuron.Core) {
	const size = 16
	bound := rapid.OneOf(rapid.IntRange(0, size/2), rapid.IntRange(-1, size+1), rapid.Just(math.MaxInt))
	fits := func(offset, n int) bool { return min(offset, n) >= 0 && max(offset, n) <= size && offset+n <= size }
	rapid.Check(t, func(t *rapid.T) {
		var (
			tensors [3]*neuron.Tensor
			model   [3][size]byte
		)
		for i := range tensors {
			where := rapid.SampledFrom([]neuron.Placement{neuron.Device, neuron.Host}).Draw(t, "placement")
			x, err := cores[i%len(cores)].NewTensor("x", where, dtype.Int16, size/2)
			require.NoError(t, err)
			defer x.Close()
			tensors[i] = x
		}
		draw := func(t *rapid.T) (int, int) { return rapid.IntRange(0, 2).Draw(t, "tensor"), bound.Draw(t, "offset") }
		done := func(t *rapid.T, err error, fits bool) bool {
			if fits {
				require.NoError(t, err)
			} else {
				require.ErrorIs(t, err, neuron.ErrRange)
			}
			return fits
		}
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				i, at := draw(t)
				data := rapid.SliceOfN(rapid.Byte(), 0, size).Draw(t, "data")
				if done(t, neuron.Write(tensors[i], at, data), fits(at, len(data))) {
					copy(model[i][at:], data)
				}
			},
			"read": func(t *rapid.T) {
				i, at := draw(t)
				got := make([]byte, rapid.IntRange(0, size).Draw(t, "size"))
				if done(t, neuron.Read(tensors[i], at, got), fits(at, len(got))) {
					require.Equal(t, model[i][at:at+len(got)], got)
				}
			},
			"fill": func(t *rapid.T) {
				i, at := draw(t)
				if n := bound.Draw(t, "size"); done(t, tensors[i].Fill(at, n, 'f'), fits(at, n)) {
					copy(model[i][at:], strings.Repeat("f", n))
				}
			},
			"copy": func(t *rapid.T) {
				i, to := draw(t)
				j, from := draw(t)
				if n := bound.Draw(t, "size"); done(t, tensors[i].CopyFrom(to, tensors[j], from, n), fits(to, n) && fits(from, n)) {
					copy(model[i][to:], model[j][from:from+n])
				}
			},
			"": func(t *rapid.T) {
				for i, x := range tensors {
					requireHolds(t, model[i][:], x)
				}
			},
		})
	})
}

func TestNewTensorRefuses(t *testing.T) {
	core := neurontest.New(t).Core(t, 0)
	for want, tc := range map[string]struct {
		name  string
		where neuron.Placement
		typ   dtype.Type
		count int
	}{
		"Neuron's types are":     {"x", neuron.Device, dtype.Float64, 1},
		"placement 2":            {"x", 2, dtype.Int8, 1},
		"none of them zero":      {"a\x00b", neuron.Device, dtype.Int8, 1},
		"1 to 255 bytes":         {strings.Repeat("n", 256), neuron.Device, dtype.Int8, 1},
		"allocate 0 of int8":     {"x", neuron.Device, dtype.Int8, 0},
		"count is out of range":  {"x", neuron.Device, dtype.Int64, 1 << 61},
		"place it on the device": {"x", neuron.Host, dtype.Int32, neuron.MaxHostSize/4 + 1},
		"NRT_RESOURCE":           {"x", neuron.Device, dtype.Int8, 1 << 31},
	} {
		_, err := core.NewTensor(tc.name, tc.where, tc.typ, tc.count)
		require.ErrorContains(t, err, want)
	}
}

func TestTypedAccess(t *testing.T) {
	x := tensorOf(t, neurontest.New(t).Core(t, 0), "x", []int32{1, 2, 3})
	require.NoError(t, neuron.Write(x, 4, []int32{-2}))
	requireHolds(t, []int32{1, -2, 3}, x)
	_, err := neuron.ReadAll[float32](x)
	require.EqualError(t, err, `read "x" (12 bytes of int32 on neuron:0) as float32: wrong tensor`)
	_, err = neuron.ReadAll[int32](nil)
	require.ErrorIs(t, err, neuron.ErrClosed)
}

func TestSetsKeepTensorsAlive(t *testing.T) {
	fake := neurontest.New(t)
	first, second := tensorOf(t, fake.Core(t, 0), "x", []int8{1}), tensorOf(t, fake.Core(t, 0), "x", []int8{2})
	set := setOf(t, first, second, second)
	require.NoError(t, first.Close())
	require.NoError(t, second.Close())
	require.Equal(t, 1, fake.Get(neurontest.Live), "the first was replaced")
	require.ErrorIs(t, second.Fill(0, 1, 0), neuron.ErrClosed)
	require.ErrorIs(t, set.Add(second), neuron.ErrClosed)
	_, err := set.Get("y")
	require.EqualError(t, err, `wrong tensor: "y" is not among ["x"]`)

	x, err := set.Get("x")
	require.NoError(t, err)
	require.NoError(t, set.Close())
	requireHolds(t, []int8{2}, x)
	require.NoError(t, x.Close())
}

func TestCloseRacesWithUse(t *testing.T) {
	core := neurontest.New(t).Core(t, 0)
	for range 100 {
		x := tensorOf(t, core, "x", []int8{1})
		var all sync.WaitGroup
		for range 2 {
			all.Go(func() {
				if got, err := neuron.ReadAll[int8](x); err != nil {
					assert.ErrorIs(t, err, neuron.ErrClosed)
				} else {
					assert.Equal(t, []int8{1}, got)
				}
			})
			all.Go(func() { assert.NoError(t, x.Close()) })
		}
		all.Wait()
	}
}
