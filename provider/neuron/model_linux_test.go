package neuron_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/neuron"
	"github.com/ortshim/go-ortshim/provider/neuron/neurontest"
)

const adder = `toy-neff
input x float32 1x2
input y float32 1x2
output sum float32 2 add x y
`

func load(t testing.TB, core *neuron.Core, neff string) *neuron.Model {
	t.Helper()
	model, err := core.Load([]byte(neff))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, model.Close()) })
	return model
}

func TestExecute(t *testing.T) {
	fake := neurontest.New(t)
	core := fake.Core(t, 1)
	model := load(t, core, adder)
	require.Equal(t, []neuron.TensorInfo{{Name: "sum", Type: dtype.Float32, Shape: []int{2}, Size: 8}}, model.Outputs())

	x, y, sum := tensorOf(t, core, "x", []float32{1, 2}), tensorOf(t, core, "y", []float32{10, 20}), tensorOf(t, core, "sum", []float32{0, 0})
	inputs, outputs := setOf(t, y, x), setOf(t, sum)
	require.NoError(t, x.Close())
	require.NoError(t, model.Execute(inputs, outputs))
	requireHolds(t, []float32{11, 22}, sum)

	for want, wrong := range map[string]*neuron.TensorSet{
		`the inputs are ["x" "y"], not []`:        nil,
		`the inputs are ["x" "y"], not ["X" "y"]`: setOf(t, y, tensorOf(t, core, "X", []float32{1, 2})),
		`"x" (4 bytes of float32 on neuron:1)`:    setOf(t, y, tensorOf(t, core, "x", []float32{1})),
		`"x" (8 bytes of int32 on neuron:1)`:      setOf(t, y, tensorOf(t, core, "x", []int32{1, 2})),
		`be 8 bytes of float32 on neuron:1`:       setOf(t, y, tensorOf(t, fake.Core(t, 0), "x", []float32{1, 2})),
	} {
		err := model.Execute(wrong, outputs)
		require.ErrorIs(t, err, neuron.ErrMismatch)
		require.ErrorContains(t, err, want)
	}
	require.ErrorIs(t, model.ExecuteAt(nil, nil), neuron.ErrMismatch)
	require.ErrorIs(t, model.ExecuteAt([]provider.Addr{1, 2}, []provider.Addr{3}), neuron.ErrRange)

	require.NoError(t, model.Close())
	require.ErrorIs(t, model.Execute(inputs, outputs), neuron.ErrClosed)
}

func TestModelsReportEveryType(t *testing.T) {
	core := neurontest.New(t).Core(t, 0)
	for _, typ := range neuron.Types() {
		model := load(t, core, fmt.Sprintf("toy-neff\ninput x %s 3x5\ninput y unknown -", typ))
		require.Equal(t, []neuron.TensorInfo{
			{Name: "x", Type: typ, Shape: []int{3, 5}, Size: typ.Bytes(15)},
			{Name: "y", Size: 1},
		}, model.Inputs())
	}
}

func TestLoadRefusesCorruptNEFF(t *testing.T) {
	core := neurontest.New(t).Core(t, 0)
	_, err := core.Load([]byte(adder[:len(adder)-3]))
	require.ErrorContains(t, err, "nrt_load: NRT_INVALID (a bad argument or file); it may be damaged")
	_, err = core.Load(nil)
	require.ErrorContains(t, err, "it is empty")
}

// The fake's parser must refuse a model or describe it soundly.
func FuzzToyModel(f *testing.F) {
	f.Add(adder)
	f.Add("toy-neff\ninput a int8 4\noutput b int32 - copy a\x00rest")
	f.Add("toy-neff\ninput a int8 65536x65536")
	core := neurontest.New(f).Core(f, 0)
	f.Fuzz(func(t *testing.T, text string) {
		model, err := core.Load([]byte(text))
		if err != nil {
			require.True(t, text == "" || errors.Is(err, neuron.StatusInvalid), err)
			return
		}
		for _, info := range append(model.Inputs(), model.Outputs()...) {
			size := max(info.Type.Bytes(1), 1)
			for _, n := range info.Shape {
				size *= n
			}
			require.Equal(t, size, info.Size)
		}
		require.NoError(t, model.Close())
	})
}

// neurontest.New then checks that nothing leaked.
func TestEveryCallMayFail(t *testing.T) {
	fake := neurontest.New(t)
	failed := map[string]bool{}
	record := func(err error) {
		require.ErrorIs(t, err, neuron.StatusHardware)
		cause, _ := errors.AsType[*neuron.Error](err)
		failed[cause.Call] = true
	}
	fake.FailEach(t, neuron.StatusHardware, func() error {
		_, err := neuron.Open(fake.Path)
		return err
	}, record)
	runtime, err := neuron.Open(fake.Path)
	require.NoError(t, err)
	fake.FailEach(t, neuron.StatusHardware, runtime.Claim, record)
	core, other := fake.Core(t, 0), fake.Core(t, 1)
	fake.FailEach(t, neuron.StatusHardware, func() error { return useEverything(core, other) }, record)

	require.Equal(t, []string{
		"nrt_add_tensor_to_tensor_set", "nrt_allocate_tensor_set", "nrt_execute", "nrt_free_model_tensor_info",
		"nrt_get_model_tensor_info", "nrt_get_total_vnc_count", "nrt_get_version", "nrt_get_visible_vnc_count",
		"nrt_get_vnc_memory_stats", "nrt_init", "nrt_load", "nrt_tensor_allocate", "nrt_tensor_allocate_slice",
		"nrt_tensor_copy", "nrt_tensor_memset", "nrt_tensor_read", "nrt_tensor_write", "nrt_unload",
	}, slices.Sorted(maps.Keys(failed)))
}

func useEverything(core, other *neuron.Core) (err error) {
	model, err := core.Load([]byte(adder))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, model.Close(), model.Close()) }() // the second retries

	memory := core.Memory()
	slab, err := memory.Alloc(24)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, memory.Free(slab, 24)) }()

	x, errX := neuron.FromSlice(core, "x", neuron.Device, []float32{1, 2})
	y, errY := core.NewTensor("y", neuron.Host, dtype.Float32, 2)
	sum, errSum := core.NewTensor("sum", neuron.Device, dtype.Float32, 2)
	far, errFar := other.NewTensor("far", neuron.Device, dtype.Float32, 2)
	_, errStats := core.Stats()
	var inputs, outputs neuron.TensorSet
	return errors.Join(errX, errY, errSum, errFar, errStats,
		inputs.Add(x), inputs.Add(y), outputs.Add(sum), y.CopyFrom(0, x, 0, 8),
		model.Execute(&inputs, &outputs), far.CopyFrom(0, sum, 0, 8),
		memory.Write(slab, make([]byte, 8)), memory.Copy(slab+8, slab, 8), memory.Fill(slab+16, 8, 0),
		model.ExecuteAt([]provider.Addr{slab, slab + 8}, []provider.Addr{slab + 16}), memory.Read(make([]byte, 8), slab+16),
		x.Close(), y.Close(), sum.Close(), far.Close(), inputs.Close(), outputs.Close())
}
