//go:build linux

package gputest

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/fakeprovider"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

func TestGPUHoldsMoreModelsThanFit(t *testing.T) {
	f := setUp(t, ortshim.Config{DeviceLimits: map[memoryinfo.Info]int64{cuda0: 44 * mib}})
	const size = 16*mib + 100 // so that neighbours share a page
	sessions := make([]*ortshim.Session, 4)
	for i := range sessions {
		sessions[i] = f.load(fakeprovider.Prefix(noise(size, byte(i))))
		require.NoError(t, sessions[i].Suspend())
	}
	require.LessOrEqual(t, f.gpu.Memory.Stats().Committed, uint64(len(sessions)*2*mib))

	for _, i := range []int{2, 0, 3, 1, 2} {
		_, err := f.run(sessions[i], []byte{7})
		require.ErrorIs(t, err, ortshim.ErrSuspended)
		require.NoError(t, sessions[i].Resume())
		require.NoError(t, sessions[i].Resume())
		f.requireRun(sessions[i], []byte{7}, append(noise(size, byte(i)), 7))
		require.NoError(t, sessions[i].Suspend())
		require.NoError(t, sessions[i].Suspend())
	}

	require.NoError(t, errors.Join(sessions[0].Resume(), sessions[1].Resume()))
	require.ErrorIs(t, sessions[2].Resume(), ortshim.ErrOverLimit)
	require.NoError(t, errors.Join(sessions[0].Close(), sessions[1].Suspend(), sessions[2].Resume()))
	f.requireRun(sessions[2], []byte{7}, append(noise(size, 2), 7))
	require.ErrorIs(t, sessions[0].Suspend(), tensor.ErrClosed)
	// The fixture closes the rest, two of them suspended, and finds nothing left.
}

func TestGPUSuspendLeavesOutputsAndWaitsForRuns(t *testing.T) {
	f := setUp(t, ortshim.Config{})
	weights := noise(4*mib, 0)
	s, want := f.load(fakeprovider.Prefix(weights)), append(slices.Clone(weights), 7)
	kept := must(s.Run(t.Context(), vector([]byte{7}), ortshim.KeepOnDevice()))
	defer kept.Close()

	var all sync.WaitGroup
	for range 3 {
		all.Go(func() {
			for range 10 {
				got, err := f.run(s, []byte{7})
				assert.True(t, errors.Is(err, ortshim.ErrSuspended) || slices.Equal(want, got), "error: %v", err)
				assert.NoError(t, errors.Join(s.Suspend(), s.Resume()))
			}
		})
	}
	all.Wait()
	require.NoError(t, s.Suspend())
	require.EqualValues(t, 4*mib, f.gpu.Memory.Stats().Suspended)
	require.True(t, slices.Equal(want, must(tensor.ToSlice[byte](kept["y"]))))
}

func TestSuspendAndResumeSurviveAFailureAtEveryCall(t *testing.T) {
	f := setUp(t, ortshim.Config{})
	weights := noise(4*mib, 0)
	s := f.load(fakeprovider.Prefix(weights))
	for n, reached := uint64(1), true; reached; n++ {
		f.rt.Trim()
		f.fake.FailCall(n, 999)
		for _, step := range []func() error{s.Suspend, s.Resume} {
			if err := step(); err != nil {
				require.ErrorContains(t, err, "CUDA_ERROR_UNKNOWN", "call %d", n)
				require.NoError(t, step(), "call %d", n)
			}
		}
		reached = f.fake.Get("calls") >= f.fake.Get("fail_at")
		f.fake.Set("fail_at", 0)
		f.requireRun(s, []byte{7}, append(weights, 7))
		require.True(t, reached || n > 20)
	}
}

func TestAHostSessionCannotBeSuspended(t *testing.T) {
	f := setUp(t, ortshim.Config{})
	s := f.load(fakeprovider.Repeat(), ortshim.OnDevice(memoryinfo.Host))
	require.ErrorIs(t, s.Suspend(), errors.ErrUnsupported)
	require.NoError(t, s.Resume())
	require.Equal(t, []byte{7, 7, 7, 7, 7}, must(f.run(s, []byte{7}, ortshim.KeepOnDevice())))
}
