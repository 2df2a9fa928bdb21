//go:build linux

// Package gputest runs real ORT on a GPU's memory, through the public API and
// the CUDA provider or a fake of it. It is a process of its own because a device
// stays open for good.
//
// The GPU is the fake, except that the tests named TestGPU… and TestProvider…
// also run on hardware.
package gputest

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/internal/tool/fakeprovider"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/provider/cuda/cudatest"
	"github.com/ortshim/go-ortshim/provider/providertest"
	"github.com/ortshim/go-ortshim/tensor"
)

const mib = 1 << 20

var (
	cuda0 = must(memoryinfo.Parse("cuda:0"))
	noise = providertest.Noise
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type fixture struct {
	*testing.T
	rt   *ortshim.Runtime
	gpu  tensor.Device
	fake *cudatest.Fake // nil on hardware
}

// setUp opens cuda:0 for sessions on the fake provider.
func setUp(t *testing.T, config ortshim.Config) fixture {
	t.Cleanup(fakeprovider.Install())
	return open(t, cudatest.System(t), config)
}

// open opens cuda:0, which must hold nothing when the test ends.
func open(t *testing.T, fake *cudatest.Fake, config ortshim.Config) fixture {
	f := fixture{T: t, fake: fake}
	config.Library = testenv.Library(t)
	f.rt = must(ortshim.Install(config))
	var err error
	f.gpu, err = f.rt.Device(cuda0)
	require.NoError(t, err)
	t.Cleanup(func() {
		f.rt.Trim()
		stats := f.gpu.Memory.Stats()
		assert.Zero(t, stats.Committed+stats.InUse+stats.Suspended+stats.BadFrees, "%+v", stats)
		assert.Zero(t, f.gpu.Pinned.Stats().Committed)
	})
	return f
}

func (f fixture) load(model []byte, options ...ortshim.Option) *ortshim.Session {
	f.Helper()
	s, err := f.rt.LoadBytes(model, append([]ortshim.Option{ortshim.OnDevice(cuda0), ortshim.WithThreads(1)}, options...)...)
	require.NoError(f, err)
	f.Cleanup(func() { assert.NoError(f, s.Close()) })
	return s
}

func vector(x []byte) ortshim.Inputs { return ortshim.Inputs{"x": must(tensor.FromSlice(x, len(x)))} }

// run returns y for the vector x.
func (f fixture) run(s *ortshim.Session, x []byte, options ...ortshim.RunOption) ([]byte, error) {
	out, err := s.Run(f.Context(), vector(x), options...)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	return tensor.ToSlice[byte](out["y"])
}

func (f fixture) requireRun(s *ortshim.Session, x, want []byte) {
	f.Helper()
	got, err := f.run(s, x)
	require.NoError(f, err)
	providertest.RequireSameBytes(f, want, got)
}

// yalue returns a session of that binding, with options that each of prepare has
// had in turn.
func (f fixture) yalue(model []byte, prepare ...func(*ort.SessionOptions) error) *ort.DynamicAdvancedSession {
	f.Helper()
	if !ort.IsInitialized() {
		require.NoError(f, ort.InitializeEnvironment())
		f.Cleanup(func() { assert.NoError(f, ort.DestroyEnvironment()) })
	}
	options := must(ort.NewSessionOptions())
	defer options.Destroy()
	for _, step := range prepare {
		require.NoError(f, step(options))
	}
	session, err := ort.NewDynamicAdvancedSessionWithONNXData(model, []string{"x"}, []string{"y"}, options)
	require.NoError(f, err)
	f.Cleanup(func() { assert.NoError(f, session.Destroy()) })
	return session
}

func (f fixture) applyTo(device memoryinfo.Info) func(*ort.SessionOptions) error {
	return func(options *ort.SessionOptions) error { return f.rt.Apply(options, ortshim.OnDevice(device)) }
}

// runYalue returns y, of the given length, for the vector x.
func runYalue(session *ort.DynamicAdvancedSession, x []byte, length int) ([]byte, error) {
	result := make([]byte, length)
	in, out := must(ort.NewTensor(ort.NewShape(int64(len(x))), x)), must(ort.NewTensor(ort.NewShape(int64(length)), result))
	return result, errors.Join(session.Run([]ort.Value{in}, []ort.Value{out}), in.Destroy(), out.Destroy())
}
