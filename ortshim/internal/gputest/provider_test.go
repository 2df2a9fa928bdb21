//go:build linux && cudaprovider

package gputest

import (
	"bytes"
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/onnx"
	"github.com/ortshim/go-ortshim/internal/tool/fakeprovider"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/provider/cuda/cudatest"
	"github.com/ortshim/go-ortshim/tensor"
)

// These tests run ORT's own CUDA provider, so $ORTSHIM_LIBRARY must be the GPU
// build. Its kernels do nothing on the fake, so they check only the results of
// models that it runs by copying.

func setUpProvider(t *testing.T, config ortshim.Config) fixture {
	fake := cudatest.System(t)
	if fake != nil {
		fake.Underlie(t, filepath.Join(filepath.Dir(testenv.Library(t)), "libonnxruntime_providers_cuda.so"))
	}
	return open(t, fake, config)
}

func node(operator, output string, inputs ...string) onnx.Node {
	return onnx.Node{Name: output, Operator: operator, Inputs: inputs, Outputs: []string{output}}
}

// atOpset19 goes back to a set of operators in which every release of the
// provider has Reshape. The last import of a domain counts.
func atOpset19(model []byte) []byte { return append(model, "\x42\x02\x10\x13"...) }

// onCPU returns nodes that copy bytes by way of an operator that the provider lacks.
func onCPU(output, input string) []onnx.Node {
	one, scale := node("Constant", output+" one"), node("Cast", output+" scale", output+" one")
	one.Attributes, scale.Attributes = map[string]any{"value_int": 1}, map[string]any{"to": int(dtype.Float32)}
	same := node("QLinearLeakyRelu", output, input, scale.Name, "", scale.Name, "")
	same.Domain = "com.microsoft"
	return []onnx.Node{one, scale, same}
}

// relay returns a model that gives x back, after it has gone twice from the GPU to
// pinned memory and the CPU.
func relay() []byte {
	reshape := func(output, input string) []onnx.Node { return []onnx.Node{node("Reshape", output, input, "n")} }
	nodes := slices.Concat([]onnx.Node{node("Shape", "n", "x")},
		reshape("a", "x"), onCPU("b", "a"), reshape("c", "b"), onCPU("d", "c"), reshape("y", "d"))
	return atOpset19(fakeprovider.Graph(1, nodes...).Model())
}

// recite returns a model that gives its weights, for an x as long as they are.
func recite(weights []byte) []byte {
	return atOpset19(fakeprovider.WithWeights(fakeprovider.Graph(1, node("Shape", "n", "x"), node("Reshape", "y", "w", "n")), weights))
}

// gpus returns the first two GPUs, or the only one.
func gpus() (found []memoryinfo.Info) {
	for _, status := range ortshim.Devices() {
		if status.Device.Kind() == memoryinfo.CUDA && len(found) < 2 {
			found = append(found, status.Device)
		}
	}
	return found
}

func TestProviderTakesAllItsMemoryFromThePools(t *testing.T) {
	f := setUpProvider(t, ortshim.Config{})
	for _, gpu := range gpus() {
		device, s := must(f.rt.Device(gpu)), f.load(relay(), ortshim.OnDevice(gpu))
		memory, pinned := device.Memory.Stats(), device.Pinned.Stats()
		for _, size := range []int{1, 1000, 5 * mib} {
			f.requireRun(s, noise(size, 0), noise(size, 0))
		}
		require.Greater(t, device.Memory.Stats().Allocs, memory.Allocs)
		require.Greater(t, device.Pinned.Stats().Allocs, pinned.Allocs)

		f.rt.Trim()
		if f.fake != nil {
			require.Zero(t, f.fake.Get("device_bytes")+f.fake.Get("pinned_bytes"))
		}
	}
}

func TestProviderReadsAndWritesEveryKindOfMemory(t *testing.T) {
	f := setUpProvider(t, ortshim.Config{})
	data := noise(3*mib, 0)
	places := map[string]tensor.Device{"host": tensor.CPU, "pinned": {Memory: f.gpu.Pinned}, "device": f.gpu}
	for model, s := range map[string]*ortshim.Session{
		"on the GPU":      f.load(relay()),
		"left to the CPU": f.load(fakeprovider.Graph(1, onCPU("y", "x")...).Model()),
	} {
		for from, source := range places {
			x := must(must(tensor.FromSlice(data, len(data))).To(source))
			for to, target := range places {
				out := ortshim.Outputs{"y": must(target.Zeros(dtype.Uint8, len(data)))}
				if assert.NoError(t, s.RunInto(t.Context(), ortshim.Inputs{"x": x}, out), "%s, %s to %s", model, from, to) {
					assert.True(t, bytes.Equal(data, must(tensor.ToSlice[byte](out["y"]))), "%s, %s to %s", model, from, to)
				}
				require.NoError(t, out.Close())
			}
			kept, err := s.Run(t.Context(), ortshim.Inputs{"x": x}, ortshim.KeepOnDevice())
			if assert.NoError(t, err, "%s, from %s", model, from) {
				assert.Equal(t, cuda0, kept["y"].Info())
				assert.True(t, bytes.Equal(data, must(tensor.ToSlice[byte](kept["y"]))), "%s, from %s", model, from)
			}
			require.NoError(t, errors.Join(kept.Close(), x.Close()))
		}
	}
}

func TestProviderKeepsOnlyDenseOutputs(t *testing.T) {
	f := setUpProvider(t, ortshim.Config{})
	s := must(f.rt.Load(testenv.Model(t, "sequence.onnx"), ortshim.OnDevice(cuda0)))
	defer s.Close()
	item := must(tensor.FromSlice([]float32{1, 2}, 2))
	items := must(tensor.NewSequence(item))
	defer items.Close()
	for _, options := range [][]ortshim.RunOption{nil, {ortshim.KeepOnDevice()}} {
		out, err := s.Run(t.Context(), ortshim.Inputs{"items": items, "item": item}, options...)
		require.NoError(t, err)
		require.Equal(t, []float32{1, 2}, must(tensor.Data[float32](must(tensor.Items(out["appended"]))[1])))
		require.NoError(t, out.Close())
	}
}

func TestProviderSuspendsItsWeights(t *testing.T) {
	f := setUpProvider(t, ortshim.Config{})
	weights := noise(8*mib, 0)
	s := f.load(recite(weights))
	require.EqualValues(t, len(weights), f.gpu.Memory.Stats().Weights)
	f.requireRun(s, make([]byte, len(weights)), weights)

	require.NoError(t, s.Suspend())
	f.rt.Trim()
	require.Zero(t, f.gpu.Memory.Stats().Committed)
	require.NoError(t, s.Resume())
	f.requireRun(s, make([]byte, len(weights)), weights)
}

func TestProviderSurvivesARefusalAtEachBlock(t *testing.T) {
	for _, memory := range []string{"cuda:0", "cudapinned:0"} {
		t.Run(memory, func(t *testing.T) {
			f := setUpProvider(t, ortshim.Config{DeviceLimits: map[memoryinfo.Info]int64{must(memoryinfo.Parse(memory)): 16 * mib}})
			s, refused := f.load(relay()), 0
			for size := mib; size <= 17*mib; size += 2 * mib {
				for _, options := range [][]ortshim.RunOption{nil, {ortshim.KeepOnDevice()}} {
					if _, err := f.run(s, make([]byte, size), options...); err != nil {
						require.ErrorIs(t, err, ortshim.ErrOverLimit)
						refused++
					}
					require.Zero(t, f.gpu.Memory.Stats().InUse+f.gpu.Pinned.Stats().InUse)
				}
			}
			require.NotZero(t, refused)
			f.requireRun(s, []byte{7}, []byte{7})
		})
	}
}

// On a stream that it was given, the provider has one cuBLAS and one cuDNN
// handle for all of a session's runs. The fake reports a breach if they overlap.
func TestProviderNeverSharesAHandleBetweenThreads(t *testing.T) {
	f := setUpProvider(t, ortshim.Config{})
	square := []onnx.Value{{Name: "x", Type: dtype.Float32, Shape: []int{64, 64}}, {Name: "y", Type: dtype.Float32, Shape: []int{64, 64}}}
	model := onnx.Graph{Name: "square", Nodes: []onnx.Node{node("MatMul", "y", "x", "x")}, Inputs: square[:1], Outputs: square[1:]}.Model()
	crowd := func(run func() error) {
		var all sync.WaitGroup
		for range 8 {
			all.Go(func() {
				for range 500 {
					assert.NoError(t, run())
				}
			})
		}
		all.Wait()
	}
	s, in := f.load(model), ortshim.Inputs{"x": must(tensor.FromSlice(make([]float32, 64*64), 64, 64))}
	crowd(func() error {
		out, err := s.Run(t.Context(), in)
		return errors.Join(err, out.Close())
	})

	session := f.yalue(model, f.applyTo(cuda0))
	if strings.HasPrefix(ort.GetVersion(), "1.23.") {
		t.Skip("this release cannot be told to keep a yalue session's runs apart")
	}
	x := must(ort.NewEmptyTensor[float32](ort.NewShape(64, 64)))
	defer x.Destroy()
	crowd(func() error {
		out := []ort.Value{nil}
		if err := session.Run([]ort.Value{x}, out); err != nil {
			return err
		}
		return out[0].Destroy()
	})
}

// Given a stream, the provider leaves the choice of a thread's GPU to its caller.
func TestProviderRunsOnAnyThread(t *testing.T) {
	f := setUpProvider(t, ortshim.Config{})
	var runs []func() error
	for _, gpu := range gpus() {
		s, session := f.load(relay(), ortshim.OnDevice(gpu)), f.yalue(relay(), f.applyTo(gpu))
		runs = append(runs,
			func() error { _, err := f.run(s, []byte{7}); return err },
			func() error { _, err := f.run(s, []byte{7}, ortshim.KeepOnDevice()); return err },
			func() error { return relayThrough(t, session) })
	}
	runtime.LockOSThread() // so that each run meets the GPU of another
	defer runtime.UnlockOSThread()
	for _, first := range runs {
		for _, second := range runs {
			require.NoError(t, errors.Join(first(), second()))
		}
	}
}

func TestProviderUnderYalue(t *testing.T) {
	f := setUpProvider(t, ortshim.Config{})
	appendCUDA := func(options *ort.SessionOptions) error {
		settings := must(ort.NewCUDAProviderOptions())
		return errors.Join(options.AppendExecutionProviderCUDA(settings), settings.Destroy())
	}
	optOut := func(options *ort.SessionOptions) error {
		return options.AddSessionConfigEntry("session.use_env_allocators", "0")
	}
	before := f.gpu.Memory.Stats().Allocs
	require.NoError(t, relayThrough(t, f.yalue(relay(), f.applyTo(cuda0))))
	require.Greater(t, f.gpu.Memory.Stats().Allocs, before)

	before = f.gpu.Memory.Stats().Allocs
	require.NoError(t, relayThrough(t, f.yalue(relay(), optOut, appendCUDA)))
	require.NoError(t, relayThrough(t, f.yalue(relay(), appendCUDA)))
	require.Equal(t, before, f.gpu.Memory.Stats().Allocs, "a session that was not applied keeps ORT's arena")
	require.ErrorContains(t, relayThrough(t, f.yalue(relay(), f.applyTo(memoryinfo.Host), appendCUDA)), "a CUDA stream of its own")
}

func relayThrough(t *testing.T, session *ort.DynamicAdvancedSession) error {
	got, err := runYalue(session, noise(4096, 0), 4096)
	require.True(t, err != nil || bytes.Equal(noise(4096, 0), got))
	return err
}

func TestProviderNamesABadOption(t *testing.T) {
	for want, options := range map[string]map[string]string{
		"use_tf33": {"use_tf33": "0"},
		"perhaps":  {"use_tf32": "perhaps"},
		"empty":    {"use_tf32": ""},
	} {
		f := setUpProvider(t, ortshim.Config{CUDAOptions: options})
		_, err := f.rt.LoadBytes(relay(), ortshim.OnDevice(cuda0))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "ortshim install")
	}
}
