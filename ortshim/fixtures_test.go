package ortshim_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider/providertest"
	"github.com/ortshim/go-ortshim/tensor"
)

// checkedRuntime poisons freed memory, and fails the test if it leaks any.
func checkedRuntime(t *testing.T) *ortshim.Runtime {
	t.Helper()
	rt, err := ortshim.Install(ortshim.Config{Library: testenv.Library(t), Debug: true})
	require.NoError(t, err)
	before := rt.Stats()
	t.Cleanup(func() {
		assert.Equal(t, before.InUse, rt.Stats().InUse, "live bytes")
		assert.Equal(t, before.BadFrees, rt.Stats().BadFrees, "bad frees")
	})
	return rt
}

// openModel loads a model from this package's testdata or the repository's.
func openModel(t *testing.T, name string, options ...ortshim.Option) *ortshim.Session {
	t.Helper()
	path := filepath.Join("testdata", name+".onnx")
	if _, err := os.Stat(path); err != nil {
		path = testenv.Model(t, name+".onnx")
	}
	s, err := checkedRuntime(t).Load(path, append(options, ortshim.WithThreads(1))...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func mustRun(t *testing.T, s *ortshim.Session, in ortshim.Inputs, options ...ortshim.RunOption) ortshim.Outputs {
	t.Helper()
	out, err := s.Run(t.Context(), in, options...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, out.Close()) })
	return out
}

// remoteDevice returns a device whose memory the host cannot reach.
func remoteDevice(t *testing.T) tensor.Device {
	t.Helper()
	memory := must(pool.New(providertest.NewDevice(t, providertest.Config{}).Provider()))
	t.Cleanup(func() { assert.NoError(t, memory.Close()) })
	return tensor.Device{Memory: memory}
}

// must is for calls whose failure is not what a test is about.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func vector[T dtype.Element](values ...T) *tensor.Tensor {
	return must(tensor.FromSlice(values, len(values)))
}

func scalar[T dtype.Element](value T) *tensor.Tensor { return must(tensor.FromSlice([]T{value})) }

func zeros(shape ...int) *tensor.Tensor {
	return must(tensor.FromSlice(make([]float32, must(tensor.SizeOf(dtype.Uint8, shape...))), shape...))
}

// pooled returns a vector in the pool, where a use after Close would show.
func pooled(values ...float32) *tensor.Tensor { return must(vector(values...).Clone()) }

func floats(t *tensor.Tensor) []float32 { return must(tensor.Data[float32](t)) }

func addends() ortshim.Inputs {
	return ortshim.Inputs{"x": vector[float32](1, 2), "y": vector[float32](10, 20)}
}
