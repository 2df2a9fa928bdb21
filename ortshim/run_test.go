package ortshim_test

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

func TestLargeOutputIsThePoolsMemory(t *testing.T) {
	const size = 64 << 20
	rt, s := checkedRuntime(t), openModel(t, "expand")
	var before, after runtime.MemStats
	live := rt.Stats().InUse
	runtime.ReadMemStats(&before)
	out := mustRun(t, s, ortshim.Inputs{"shape": vector[int64](4, size/16)})
	ones := floats(out["output"])
	runtime.ReadMemStats(&after)

	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
	assert.InDelta(t, size, rt.Stats().InUse-live, 4096)
	assert.Equal(t, float32(1), ones[size/4-1])
	require.NoError(t, out.Close())
	assert.Equal(t, live, rt.Stats().InUse)
}

func TestOutputOutlivesItsSessionAndFeedsAnother(t *testing.T) {
	first := openModel(t, "add")
	sum := mustRun(t, first, addends())["sum"]
	require.NoError(t, first.Close())
	assert.Equal(t, []float32{33}, floats(mustRun(t, openModel(t, "scalar"), ortshim.Inputs{"x": sum})["sum"]))
}

func TestOnly(t *testing.T) {
	s, in := openModel(t, "aliases"), ortshim.Inputs{"x": vector[float32](1)}
	assert.Equal(t, []string{"folded", "same"}, mustRun(t, s, in, ortshim.Only("same", "same"), ortshim.Only("folded")).Names())
	_, err := s.Run(t.Context(), in, ortshim.Only("sane"))
	assert.ErrorContains(t, err, `no output "sane", only ["x" "same"`)
	_, err = s.Run(t.Context(), in, ortshim.Only())
	assert.ErrorContains(t, err, "no output was asked for")
}

func TestInitializerCanBeOverridden(t *testing.T) {
	s, x := openModel(t, "overridable"), vector[float32](1, 2)
	assert.Len(t, s.Inputs(), 1)
	assert.Equal(t, []float32{2, 4}, floats(mustRun(t, s, ortshim.Inputs{"x": x, "bias": x})["y"]))
	assert.Equal(t, []float32{11, 22}, floats(mustRun(t, s, ortshim.Inputs{"x": x})["y"]))
}

func TestRunRefusesBadInput(t *testing.T) {
	s := openModel(t, "external")
	good, closed := zeros(32, 32), zeros(1, 32)
	require.NoError(t, closed.Close())
	remote := must(remoteDevice(t).Zeros(dtype.Float32, 1, 32))
	defer remote.Close()
	for name, tc := range map[string]struct {
		in   ortshim.Inputs
		is   error
		says string
	}{
		"missing":  {nil, ortshim.ErrName, `input "x" (float32[batch 32]) is missing`},
		"misspelt": {ortshim.Inputs{"X\n": good}, ortshim.ErrName, `no input "X\n", only ["x"]`},
		"extra":    {ortshim.Inputs{"x": good, "z": good}, ortshim.ErrName, `no input "z", only ["x"]`},
		"nil":      {ortshim.Inputs{"x": nil}, tensor.ErrClosed, `input "x": use nil tensor`},
		"zero":     {ortshim.Inputs{"x": {}}, tensor.ErrClosed, `input "x": use nil tensor`},
		"closed":   {ortshim.Inputs{"x": closed}, tensor.ErrClosed, `input "x": use float32[1 32]`},
		"type":     {ortshim.Inputs{"x": vector[int64](1)}, tensor.ErrType, `input "x": wrong element type: want float32[batch 32], got int64[1]`},
		"rank":     {ortshim.Inputs{"x": zeros(32)}, tensor.ErrShape, "want float32[batch 32], got float32[32]"},
		"length":   {ortshim.Inputs{"x": zeros(1, 31)}, tensor.ErrShape, "want float32[batch 32], got float32[1 31]"},
		"strided":  {ortshim.Inputs{"x": must(good.Transpose())}, tensor.ErrNotContiguous, "Clone it first"},
		"device":   {ortshim.Inputs{"x": remote}, ortshim.ErrDevice, `input "x": wrong device: want cpu, got ` + remote.Info().String()},
	} {
		t.Run(name, func(t *testing.T) {
			mustRun(t, s, ortshim.Inputs{"x": good}) // so that what it cached must not mask the fault
			out, err := s.Run(t.Context(), tc.in)
			assert.Nil(t, out)
			assert.ErrorIs(t, err, tc.is)
			assert.ErrorContains(t, err, tc.says)
		})
	}

	require.NoError(t, s.Close())
	_, err := s.Run(t.Context(), ortshim.Inputs{"x": good})
	assert.ErrorIs(t, err, tensor.ErrClosed)
	assert.EqualError(t, err, `ortshim: run "external.onnx": the session is closed`)
}

func TestRunSurvivesAFailureInORT(t *testing.T) {
	s := openModel(t, "expand")
	for _, shape := range [][]int64{{1 << 50}, {1 << 40, 1 << 40}, make([]int64, tensor.MaxRank+1), make([]int64, 100)} {
		_, err := s.Run(t.Context(), ortshim.Inputs{"shape": vector(shape...)})
		assert.Error(t, err, "shape %v", shape)
	}
	assert.Equal(t, []float32{1, 1}, floats(mustRun(t, s, ortshim.Inputs{"shape": vector[int64](2)})["output"]))
}

func TestRunInto(t *testing.T) {
	rt, s := checkedRuntime(t), openModel(t, "add")
	in, out := addends(), ortshim.Outputs{"sum": zeros(2)}
	before := rt.Stats().Allocs
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		floats(in["x"])[0]++
		must(0, s.RunInto(t.Context(), ortshim.Inputs{"x": in["x"], "y": in["y"]}, out))
	}))
	assert.Equal(t, []float32{112, 22}, floats(out["sum"]))
	assert.Equal(t, before, rt.Stats().Allocs, "ORT wrote straight into the tensor")

	assert.ErrorIs(t, s.RunInto(t.Context(), in, ortshim.Outputs{"sum": in["x"]}), tensor.ErrOverlap)
	assert.ErrorIs(t, s.RunInto(t.Context(), in, ortshim.Outputs{"sum": vector[int32](0, 0)}), tensor.ErrType)
	assert.ErrorIs(t, s.RunInto(t.Context(), in, ortshim.Outputs{"sum": nil}), tensor.ErrClosed)
	assert.ErrorIs(t, s.RunInto(t.Context(), in, ortshim.Outputs{"total": zeros(2)}), ortshim.ErrName)
	assert.ErrorIs(t, s.RunInto(t.Context(), in, nil), ortshim.ErrName)
	assert.ErrorContains(t, s.RunInto(t.Context(), in, ortshim.Outputs{"sum": zeros(3)}), "shape")
	assert.NoError(t, s.RunInto(t.Context(), in, out))
}

func TestConcurrentRunsGetTheirOwnAnswers(t *testing.T) {
	s := openModel(t, "add")
	var runs sync.WaitGroup
	for g := range 32 {
		runs.Go(func() {
			for i := range 50 {
				out, err := s.Run(t.Context(), ortshim.Inputs{"x": vector(float32(g), 1), "y": vector(0, float32(i))})
				if !assert.NoError(t, err) {
					return
				}
				if i%16 == g%16 {
					runtime.GC()
				}
				assert.Equal(t, []float32{float32(g), float32(i + 1)}, floats(out["sum"]))
				assert.NoError(t, out.Close())
			}
		})
	}
	runs.Wait()
}

// startEndless starts a run that only its context can end, and returns once ORT
// is running it.
func startEndless(ctx context.Context, t *testing.T, s *ortshim.Session, trips *tensor.Tensor) <-chan error {
	t.Helper()
	rt, result := must(ortshim.Install(ortshim.Config{Debug: true})), make(chan error, 1)
	before := rt.Stats().Allocs
	go func() {
		_, err := s.Run(ctx, ortshim.Inputs{"trips": trips})
		result <- err
	}()
	require.Eventually(t, func() bool { return rt.Stats().Allocs > before+10 }, time.Minute, time.Millisecond)
	return result
}

func TestCancellingStopsOnlyThatRun(t *testing.T) {
	s, short := openModel(t, "slow"), ortshim.Inputs{"trips": scalar[int64](3)}
	want := floats(mustRun(t, s, short)["output"])
	first, cancelFirst := context.WithCancel(t.Context())
	second, cancelSecond := context.WithCancel(t.Context())
	firstResult := startEndless(first, t, s, scalar[int64](1<<60))
	secondResult := startEndless(second, t, s, scalar[int64](1<<60))

	cancelFirst()
	assert.ErrorIs(t, <-firstResult, context.Canceled)
	assert.Equal(t, want, floats(mustRun(t, s, short)["output"]))
	assert.Empty(t, secondResult)
	cancelSecond()
	assert.ErrorIs(t, <-secondResult, context.Canceled)

	expired, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	_, err := s.Run(expired, short)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestAnEarlierContextCannotStopALaterRun(t *testing.T) {
	s, in, out := openModel(t, "add"), addends(), ortshim.Outputs{"sum": zeros(2)}
	for range 2000 {
		ctx, cancel := context.WithCancel(t.Context())
		require.NoError(t, s.RunInto(ctx, in, out))
		cancel()
		require.NoError(t, s.RunInto(context.Background(), in, out))
	}
}

func TestClosingEverythingDuringARun(t *testing.T) {
	s, trips := openModel(t, "slow"), must(scalar[int64](1<<60).Clone())
	ctx, cancel := context.WithCancel(t.Context())
	result := startEndless(ctx, t, s, trips)
	assert.NoError(t, s.Close())
	assert.NoError(t, trips.Close())
	_, err := s.Run(ctx, nil)
	assert.ErrorIs(t, err, tensor.ErrClosed)
	assert.Empty(t, result, "the run goes on")
	cancel()
	assert.ErrorIs(t, <-result, context.Canceled)
}
