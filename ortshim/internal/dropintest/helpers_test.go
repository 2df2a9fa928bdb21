// Package dropintest tests ortshim as a yalue/onnxruntime_go program uses it.
package dropintest

import (
	"math"
	"math/rand/v2"
	"runtime/debug"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/ortshim"
)

func installWithYalue(t *testing.T, config ortshim.Config) *ortshim.Runtime {
	config.Library = testenv.Library(t)
	rt, err := ortshim.Install(config)
	require.NoError(t, err)
	if !ort.IsInitialized() {
		require.NoError(t, ort.InitializeEnvironment())
	}
	return rt
}

// A dropIn is a yalue session whose outputs are all float32.
type dropIn struct {
	*ort.DynamicAdvancedSession
	t       *testing.T
	outputs int
}

// openDropIn loads a model on the pool, or on ORT's own arena if rt is nil.
func openDropIn(t *testing.T, rt *ortshim.Runtime, model string, threads int) dropIn {
	return openWith(t, model, threads, func(options *ort.SessionOptions) {
		if rt != nil {
			require.NoError(t, rt.Apply(options))
		} else {
			require.NoError(t, options.AddSessionConfigEntry("session.use_env_allocators", "0"))
		}
	})
}

func openWith(t *testing.T, model string, threads int, configure func(*ort.SessionOptions)) dropIn {
	options, err := ort.NewSessionOptions()
	require.NoError(t, err)
	defer options.Destroy()
	require.NoError(t, options.SetIntraOpNumThreads(threads))
	configure(options)
	inputs, outputs, err := ort.GetInputOutputInfoWithOptions(model, options)
	require.NoError(t, err)
	names := func(infos []ort.InputOutputInfo) (names []string) {
		for _, info := range infos {
			names = append(names, info.Name)
		}
		return names
	}
	session, err := ort.NewDynamicAdvancedSession(model, names(inputs), names(outputs), options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, session.Destroy()) })
	return dropIn{session, t, len(outputs)}
}

// A yalueInput makes an input, the same each time.
type yalueInput func() (ort.Value, error)

func generated[T ort.TensorData](value func(*rand.Rand) T, shape ...int64) yalueInput {
	return func() (ort.Value, error) {
		random, data := rand.New(rand.NewPCG(1, 1)), make([]T, ort.Shape(shape).FlattenedSize())
		for i := range data {
			data[i] = value(random)
		}
		return ort.NewTensor(shape, data)
	}
}

func noise(shape ...int64) yalueInput { return generated((*rand.Rand).Float32, shape...) }

func image(batch, height, width int64) yalueInput { return noise(batch, 3, height, width) }

func below(n int64, shape ...int64) yalueInput {
	return generated(func(r *rand.Rand) int64 { return r.Int64N(n) }, shape...)
}

// run returns the bits of all outputs, through the given way of running.
func (d dropIn) run(run func(inputs, outputs []ort.Value) error, inputs ...yalueInput) ([]uint32, error) {
	values, outputs := make([]ort.Value, len(inputs)), make([]ort.Value, d.outputs)
	for i, input := range inputs {
		var err error
		if values[i], err = input(); err != nil {
			return nil, err
		}
		defer values[i].Destroy() //nolint:errcheck // it cannot fail
	}
	if err := run(values, outputs); err != nil {
		return nil, err
	}
	var bits []uint32
	for _, output := range outputs {
		for _, f := range output.(*ort.Tensor[float32]).GetData() {
			bits = append(bits, math.Float32bits(f))
		}
		_ = output.Destroy()
	}
	return bits, nil
}

func (d dropIn) mustRun(inputs ...yalueInput) []uint32 {
	bits, err := d.run(d.Run, inputs...)
	require.NoError(d.t, err)
	require.NotEmpty(d.t, bits)
	return bits
}

// resident returns the process's anonymous memory, less Go's garbage.
func resident(t *testing.T) uint64 {
	debug.FreeOSMemory()
	self, err := procfs.Self()
	require.NoError(t, err)
	status, err := self.NewStatus()
	require.NoError(t, err)
	return status.RssAnon
}
