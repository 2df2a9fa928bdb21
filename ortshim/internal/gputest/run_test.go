//go:build linux

package gputest

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/tool/fakeprovider"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

func TestGPUOutputFeedsAnotherSessionWithoutTheHost(t *testing.T) {
	f := setUp(t, ortshim.Config{})
	first, second := f.load(fakeprovider.Reverse()), f.load(fakeprovider.Reverse())
	data := noise(40*50, 0)
	x := must(must(tensor.FromSlice(data, 40, 50)).To(f.gpu))
	defer x.Close()
	require.NoError(t, f.gpu.Synchronize())
	crossed := func() uint64 {
		if f.fake == nil {
			return 0
		}
		return f.fake.Get("bytes_to_host") + f.fake.Get("bytes_from_host")
	}

	before := crossed()
	middle := must(first.Run(t.Context(), ortshim.Inputs{"x": x}, ortshim.KeepOnDevice()))
	require.Equal(t, []int{50, 40}, middle["y"].Shape())
	last := must(second.Run(t.Context(), ortshim.Inputs{"x": middle["y"]}, ortshim.KeepOnDevice()))
	defer last.Close()
	require.NoError(t, middle.Close()) // under queued work
	into := ortshim.Outputs{"y": must(f.gpu.Zeros(dtype.Uint8, 50, 40))}
	defer into.Close()
	require.NoError(t, first.RunInto(t.Context(), ortshim.Inputs{"x": last["y"]}, into))
	require.NoError(t, f.gpu.Synchronize())
	require.Equal(t, before, crossed())

	require.Equal(t, cuda0, last["y"].Info())
	_, err := tensor.Data[byte](last["y"])
	require.ErrorIs(t, err, tensor.ErrNotHostAccessible)
	require.Equal(t, data, must(tensor.ToSlice[byte](last["y"])))
	require.Equal(t, must(tensor.ToSlice[byte](must(must(tensor.FromSlice(data, 40, 50)).Transpose(1, 0)))), must(tensor.ToSlice[byte](into["y"])))
}

func TestGPUKeepsOnlyDenseOutputs(t *testing.T) {
	f := setUp(t, ortshim.Config{})
	s := must(f.rt.Load(testenv.Model(t, "sequence.onnx"), ortshim.OnDevice(cuda0)))
	defer s.Close()
	item := must(tensor.FromSlice([]float32{1, 2}, 2))
	items := must(tensor.NewSequence(item))
	defer items.Close()
	out := must(s.Run(t.Context(), ortshim.Inputs{"items": items, "item": item}, ortshim.KeepOnDevice()))
	defer out.Close()
	require.Equal(t, cuda0, out["joined"].Info())
	require.Equal(t, []float32{1, 2, 1, 2}, must(tensor.ToSlice[float32](out["joined"])))
	require.Equal(t, memoryinfo.Host, must(tensor.Items(out["appended"]))[1].Info())
}

func TestGPUModelIsTrimmedAfterALargeBatch(t *testing.T) {
	f := setUp(t, ortshim.Config{})
	weights, batch := noise(3*mib, 0), noise(16*mib, 1)
	s := f.load(fakeprovider.Prefix(weights))
	f.requireRun(s, batch, slices.Concat(weights, batch))
	require.Greater(t, f.gpu.Memory.Stats().PeakCommitted, uint64(32*mib))

	f.rt.Trim()
	stats := f.gpu.Memory.Stats()
	require.Equal(t, [2]uint64{3 * mib, 4 * mib}, [2]uint64{stats.Weights, stats.Committed})
	if f.fake != nil {
		require.EqualValues(t, 4*mib, f.fake.Get("device_bytes"))
	}
	f.requireRun(s, batch[:10], slices.Concat(weights, batch[:10]))
}

func TestGPUMemoryLevelsOffOverRandomSizes(t *testing.T) {
	f := setUp(t, ortshim.Config{})
	s, data := f.load(fakeprovider.Repeat()), noise(2*mib, 0)
	f.requireRun(s, data, bytes.Repeat(data, 5))
	largest := f.gpu.Memory.Stats().Committed

	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		x := data[:1+random.IntN(len(data)>>random.IntN(16))]
		f.requireRun(s, x, bytes.Repeat(x, 5))
		require.LessOrEqual(t, f.gpu.Memory.Stats().Committed, largest+2*mib, "one page for small blocks")
	}
}

// The network's skip connections go to the GPU and back.
func TestGPUNetworkMatchesStock(t *testing.T) {
	f := setUp(t, ortshim.Config{})
	path := testenv.Model(t, "unet.onnx")
	ours, stock := must(f.rt.Load(path, ortshim.OnDevice(cuda0))), must(f.rt.Load(path, ortshim.WithDefaultArena()))
	defer ours.Close()
	defer stock.Close()
	before := f.gpu.Memory.Stats().Allocs
	for _, shape := range [][]int{{1, 3, 64, 96}, {2, 3, 32, 32}, {1, 3, 128, 32}} {
		pixels := make([]float32, shape[0]*shape[1]*shape[2]*shape[3])
		for i, b := range noise(len(pixels), 0) {
			pixels[i] = float32(b) / 255
		}
		in := ortshim.Inputs{"input": must(tensor.FromSlice(pixels, shape...))}
		want, got := must(stock.Run(t.Context(), in)), must(ours.Run(t.Context(), in))
		// A node that leaves the CPU changes how ORT fuses its neighbours.
		require.InDeltaSlice(t, must(tensor.Data[float32](want["output"])), must(tensor.Data[float32](got["output"])), 1e-4)
		require.NoError(t, want.Close())
		require.NoError(t, got.Close())
	}
	require.Greater(t, f.gpu.Memory.Stats().Allocs, before)
}

func TestGPUSessionsRunConcurrently(t *testing.T) {
	f := setUp(t, ortshim.Config{})
	sessions := []*ortshim.Session{f.load(fakeprovider.Repeat()), f.load(fakeprovider.Repeat())}
	var all sync.WaitGroup
	for worker := range 8 {
		all.Go(func() {
			for round := range 30 {
				x := noise(1+(worker*7919+round*104729)%400_000, byte(worker))
				got, err := f.run(sessions[worker%2], x, []ortshim.RunOption{ortshim.KeepOnDevice()}[:round%2]...)
				assert.NoError(t, err)
				assert.True(t, slices.Equal(bytes.Repeat(x, 5), got))
				if round%10 == worker {
					f.rt.Trim()
				}
			}
		})
	}
	all.Wait()
}

func TestGPULimitFailsTheRunThatCannotFit(t *testing.T) {
	f := setUp(t, ortshim.Config{DeviceLimits: map[memoryinfo.Info]int64{cuda0: 16 * mib}})
	s := f.load(fakeprovider.Repeat())
	_, err := f.run(s, noise(4*mib, 0))
	require.ErrorIs(t, err, ortshim.ErrOverLimit)
	require.ErrorContains(t, err, "on cuda:0")
	f.requireRun(s, []byte{1, 2}, bytes.Repeat([]byte{1, 2}, 5))
}

func TestGPUUnderYalue(t *testing.T) {
	f := setUp(t, ortshim.Config{})
	weights := noise(4096, 0)
	session := f.yalue(fakeprovider.Prefix(weights), f.applyTo(cuda0))
	require.EqualValues(t, len(weights), f.gpu.Memory.Stats().Weights)
	require.Equal(t, append(weights, 1, 2), must(runYalue(session, []byte{1, 2}, 4098)))
}
