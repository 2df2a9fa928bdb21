package main

import (
	"io"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/ortshim"
)

func TestSampleFollowsTheSoftmax(t *testing.T) {
	logits := []float32{0, float32(math.Log(9))}
	for temperature, want := range map[float64]float64{0: 1, 1: 0.9, 2: 0.75} {
		const draws = 100_000 // which makes the tolerance seven standard deviations
		var second uint
		for range draws {
			second += sample(logits, temperature)
		}
		require.InDelta(t, want, float64(second)/draws, 0.01)
	}
}

func TestCacheGrowsByATokenAndIsFreed(t *testing.T) {
	rt, err := ortshim.Install(ortshim.Config{Library: testenv.Library(t)})
	require.NoError(t, err)
	session, err := rt.Load(testenv.Model(t, "decoder.onnx"))
	require.NoError(t, err)
	defer session.Close()
	loaded := rt.Stats().InUse

	cache, err := newCache(session)
	require.NoError(t, err)
	for id := range uint(5) {
		_, err := next(t.Context(), cache, []uint{id}, 0)
		require.NoError(t, err)
	}
	keys, err := cache.Get("past_key")
	require.NoError(t, err)
	require.Equal(t, []int{1, 16, 5, 128}, keys.Shape())
	require.NoError(t, keys.Close())
	require.NoError(t, cache.Close())
	require.Equal(t, loaded, rt.Stats().InUse)
}

func TestPromptMustFit(t *testing.T) {
	require.ErrorContains(t, run(t.Context(), io.Discard, "", "", 1, 0), "has 0 tokens")
	require.ErrorContains(t, run(t.Context(), io.Discard, "", "two words", 1023, 0), "at most 1024")
}
