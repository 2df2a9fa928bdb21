package dropintest

import (
	"math"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

// A model is a file, with the names of its inputs and outputs.
type model struct {
	path            string
	inputs, outputs []string
}

// describe loads the model on ORT's own arena, so no limit on the pool is in its way.
func describe(t *testing.T, path string) model {
	inputs, outputs, err := ort.GetInputOutputInfoWithOptions(path, newOptions(t, 1, entry("session.use_env_allocators", "0")))
	require.NoError(t, err)
	m := model{path: path}
	for _, input := range inputs {
		m.inputs = append(m.inputs, input.Name)
	}
	for _, output := range outputs {
		m.outputs = append(m.outputs, output.Name)
	}
	return m
}

// A setting changes one of ORT's options.
type setting func(*ort.SessionOptions) error

func entry(key, value string) setting {
	return func(options *ort.SessionOptions) error { return options.AddSessionConfigEntry(key, value) }
}

func parallelMode(options *ort.SessionOptions) error {
	return options.SetExecutionMode(ort.ExecutionModeParallel)
}

func newOptions(t *testing.T, threads int, settings ...setting) *ort.SessionOptions {
	options, err := ort.NewSessionOptions()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, options.Destroy()) })
	require.NoError(t, options.SetIntraOpNumThreads(threads))
	for _, set := range settings {
		require.NoError(t, set(options))
	}
	return options
}

// A loaded session gives the bits of its outputs, which must be float32.
type loaded struct {
	run   func(...yalueInput) ([]uint32, error)
	close func()
}

// A loader is one of the ways in which a Go program gets a session whose refusals are
// errors of a known type.
type loader func(*testing.T, *ortshim.Runtime, model, *ort.SessionOptions, ...ortshim.Option) (loaded, error)

var loaders = map[string]loader{"Load": byLoad, "Guard": byGuard}

func byGuard(t *testing.T, rt *ortshim.Runtime, m model, options *ort.SessionOptions, more ...ortshim.Option) (loaded, error) {
	guard, err := rt.NewGuard(more...)
	require.NoError(t, err)
	file, err := os.Stat(m.path)
	require.NoError(t, err)
	var s *ort.DynamicAdvancedSession
	if err := guard.Load(t.Context(), file.Size(), func() (err error) {
		s, err = ort.NewDynamicAdvancedSession(m.path, m.inputs, m.outputs, options)
		return err
	}); err != nil {
		require.NoError(t, guard.Close())
		return loaded{}, err
	}
	guarded := func(inputs, outputs []ort.Value) error { return guard.Run(t.Context(), s, inputs, outputs) }
	return loaded{
		func(inputs ...yalueInput) ([]uint32, error) {
			return dropIn{s, t, len(m.outputs)}.run(guarded, inputs...)
		},
		func() {
			require.NoError(t, s.Destroy())
			require.NoError(t, guard.Close())
		},
	}, nil
}

func byLoad(t *testing.T, rt *ortshim.Runtime, m model, options *ort.SessionOptions, more ...ortshim.Option) (loaded, error) {
	s, err := rt.Load(m.path, append(more, ortshim.WithSessionOptions(options))...)
	if err != nil {
		return loaded{}, err
	}
	run := func(inputs ...yalueInput) (bits []uint32, _ error) {
		in := ortshim.Inputs{}
		for i, input := range inputs {
			value, err := input()
			require.NoError(t, err)
			defer value.Destroy() //nolint:errcheck // it cannot fail
			in[m.inputs[i]], err = ortshim.FromValue(value)
			require.NoError(t, err)
			defer in[m.inputs[i]].Close()
		}
		out, err := s.Run(t.Context(), in)
		if err != nil {
			return nil, err
		}
		defer out.Close()
		for _, name := range m.outputs {
			data, err := tensor.Data[float32](out[name])
			require.NoError(t, err)
			for _, f := range data {
				bits = append(bits, math.Float32bits(f))
			}
		}
		return bits, nil
	}
	return loaded{run, func() { require.NoError(t, s.Close()) }}, nil
}

func requireNothingSpilled(t *testing.T, why ...any) {
	t.Helper()
	maps, err := os.ReadFile("/proc/self/maps")
	if os.IsNotExist(err) { // only Linux spills
		return
	}
	require.NoError(t, err)
	require.Empty(t, regexp.MustCompile(".*ortshim-scratch-.*").FindAllString(string(maps), -1), why...)
}
