package dropintest

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

func loadModel(t *testing.T, rt *ortshim.Runtime, name string) *ortshim.Session {
	s, err := rt.Load(testenv.Model(t, name), ortshim.WithThreads(1))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

// soon returns a context that outlasts any wait that is meant to end.
func soon(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
	t.Cleanup(cancel)
	return ctx
}

// ones has expand.onnx make an output of size bytes.
func ones(ctx context.Context, expand *ortshim.Session, size int64) (ortshim.Outputs, error) {
	shape, err := tensor.FromSlice([]int64{size / 4}, 1)
	if err != nil {
		return nil, err
	}
	return expand.Run(ctx, ortshim.Inputs{"shape": shape})
}

// closing is for a run whose outputs do not matter.
func closing(out ortshim.Outputs, err error) error {
	if err != nil {
		return err
	}
	return out.Close()
}

func addOne(ctx context.Context, add *ortshim.Session) error {
	x, err := tensor.FromSlice([]float32{1}, 1)
	if err != nil {
		return err
	}
	return closing(add.Run(ctx, ortshim.Inputs{"x": x, "y": x}))
}

// Scenario 25.
func TestRunsWaitForOutputsThatAreAboutToClose(t *testing.T) {
	rt := limited(t, 64*mib)
	if rt == nil {
		return
	}
	expand := loadModel(t, rt, "expand.onnx")
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for range 25 {
				out, err := ones(t.Context(), expand, 40*mib)
				if !assert.NoError(t, err) {
					return
				}
				data, err := tensor.Data[float32](out["output"])
				assert.NoError(t, err)
				var sum float32
				for _, f := range data {
					sum += f
				}
				assert.Equal(t, float32(10*mib), sum)
				assert.NoError(t, out.Close())
			}
		})
	}
	clients.Wait()
	stats := rt.Stats()
	require.Positive(t, stats.Waits)
	require.Zero(t, stats.Refusals)
	require.LessOrEqual(t, stats.PeakCommitted, stats.Limit)
}

func TestACallerWhoKeepsItsOutputsGetsAnError(t *testing.T) {
	t.Parallel() // it mostly waits
	rt := limited(t, 64*mib)
	if rt == nil {
		return
	}
	expand, add, unet := loadModel(t, rt, "expand.onnx"), loadModel(t, rt, "add.onnx"), loadUNet(t, rt)
	kept, err := ones(t.Context(), expand, 40*mib)
	require.NoError(t, err)
	defer kept.Close()
	another := func() <-chan error {
		result, before := make(chan error, 1), rt.Stats().Retries
		go func() { result <- closing(ones(soon(t), expand, 40*mib)) }()
		require.Eventually(t, func() bool {
			stats := rt.Stats()
			return stats.Retries > before && stats.Waiting > 0
		}, 20*time.Second, time.Millisecond)
		return result
	}

	result := another()
	small, err := tensor.FromSlice(make([]float32, 3*96*96), 1, 3, 96, 96)
	require.NoError(t, err)
	for range 2 { // before their needs are known, and after
		require.NoError(t, addOne(soon(t), add))
		require.NoError(t, closing(unet.Run(soon(t), ortshim.Inputs{"input": small})))
	}
	require.Equal(t, 1, rt.Stats().Waiting, "the small runs must not have waited for the large one to give up")
	err = <-result
	require.ErrorIs(t, err, ortshim.ErrOverLimit)
	require.ErrorContains(t, err, "over the limit of 64.0 MiB")

	result = another()
	require.NoError(t, kept.Close())
	require.NoError(t, <-result)
	require.EqualValues(t, 1, rt.Stats().Refusals)
}

// keepBusy starts a run that holds little, and lasts until the function that it returns is called.
func keepBusy(t *testing.T, rt *ortshim.Runtime) (end func()) {
	slow := loadModel(t, rt, "slow.onnx")
	trips, err := tensor.FromSlice([]int64{1 << 60})
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ended, before := make(chan error), rt.Stats().Allocs
	go func() { ended <- closing(slow.Run(ctx, ortshim.Inputs{"trips": trips})) }()
	require.Eventually(t, func() bool { return rt.Stats().Allocs > before }, time.Minute, time.Millisecond)
	return func() {
		cancel()
		require.ErrorIs(t, <-ended, context.Canceled)
	}
}

func TestARequestThatCanNeverFitHoldsUpNobody(t *testing.T) {
	type request func(t *testing.T, size int) ortshim.Inputs
	must := func(t *testing.T) func(*tensor.Tensor, error) *tensor.Tensor {
		return func(x *tensor.Tensor, err error) *tensor.Tensor {
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, x.Close()) })
			return x
		}
	}
	output := func(t *testing.T, size int) ortshim.Inputs {
		return ortshim.Inputs{"shape": must(t)(tensor.FromSlice([]int64{int64(size / 4)}, 1))}
	}
	images := func(t *testing.T, batch int) ortshim.Inputs {
		return ortshim.Inputs{"input": must(t)(tensor.FromSlice(make([]float32, batch*3*256*256), batch, 3, 256, 256))}
	}
	pooledImages := func(t *testing.T, batch int) ortshim.Inputs {
		return ortshim.Inputs{"input": must(t)(tensor.CPU.Zeros(dtype.Float32, batch, 3, 256, 256))}
	}
	pooledTerms := func(t *testing.T, size int) ortshim.Inputs {
		x := must(t)(tensor.CPU.Zeros(dtype.Float32, size/4))
		return ortshim.Inputs{"x": x, "y": x}
	}
	for name, tc := range map[string]struct {
		model      string
		request    request
		fits, size int
	}{
		"one output":                 {"expand.onnx", output, 40 * mib, 1 << 30},
		"one output, a page over":    {"expand.onnx", output, 40 * mib, 66 * mib},
		"many activations":           {"unet.onnx", images, 1, 8},
		"many, from pool tensors":    {"unet.onnx", pooledImages, 1, 8},
		"an output beside its input": {"add.onnx", pooledTerms, mib, 40 * mib},
	} {
		for history, known := range map[string]bool{"first": false, "after others": true} {
			t.Run(name+"/"+history, func(t *testing.T) {
				rt := limited(t, 64*mib)
				if rt == nil {
					return
				}
				s, add := loadModel(t, rt, tc.model), loadModel(t, rt, "add.onnx")
				if known {
					require.NoError(t, closing(s.Run(t.Context(), tc.request(t, tc.fits))))
					require.NoError(t, addOne(t.Context(), add))
				}
				defer keepBusy(t, rt)()

				in, result := tc.request(t, tc.size), make(chan error, 1)
				go func() { result <- closing(s.Run(soon(t), in)) }()
				require.Eventually(t, func() bool { return len(result) > 0 || rt.Stats().Waiting > 0 }, time.Minute, time.Millisecond)
				assert.NoError(t, addOne(soon(t), add))
				assert.Zero(t, rt.Stats().Waits, "neither may wait, for the slow run or for the other")
				assert.ErrorIs(t, <-result, ortshim.ErrOverLimit)
			})
		}
	}
}
