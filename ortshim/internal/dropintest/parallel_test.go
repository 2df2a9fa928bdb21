package dropintest

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/ortshim"
)

// These test limits where ORT allocates on threads of its own.

// Scenario 26.
func TestScratchInParallelLoopsStaysWithinTheLimit(t *testing.T) {
	for name, settings := range map[string][]setting{"default": nil, "dynamic blocks": {entry("session.dynamic_block_base", "4")}} {
		t.Run(name, func(t *testing.T) {
			rt := limited(t, 64*mib)
			if rt == nil {
				return
			}
			attention := describe(t, testenv.Model(t, "attention.onnx"))
			s, err := byLoad(t, rt, attention, newOptions(t, 4, settings...))
			require.NoError(t, err)
			defer s.close()
			want, err := s.run(noise(1, 1024, 64))
			require.NoError(t, err)
			idle := rt.Stats().InUse

			for _, tokens := range []int64{1536, 2048, 3072, 5000} {
				if _, err = s.run(noise(1, tokens, 64)); err != nil {
					require.ErrorIs(t, err, ortshim.ErrOverLimit, "%d tokens", tokens)
				}
				stats := rt.Stats()
				require.LessOrEqual(t, stats.PeakCommitted, stats.Limit, "%d tokens", tokens)
				require.Equal(t, idle, stats.InUse, "%d tokens", tokens)
				requireNothingSpilled(t, "%d tokens", tokens)
			}
			require.Error(t, err, "the longest needs several times the limit")
			got, err := s.run(noise(1, 1024, 64))
			require.NoError(t, err)
			require.True(t, slices.Equal(want, got))
		})
	}
}

func TestWeightsPrepackedInParallelCannotPassTheLimit(t *testing.T) {
	rt := limited(t, 16*mib)
	if rt == nil {
		return
	}
	// Each layer has 1 MiB.
	large := describe(t, generate(t, "large", products(slices.Repeat([]int{512}, 33)...)))
	small := describe(t, generate(t, "small", products(slices.Repeat([]int{512}, 5)...)))
	want := openDropIn(t, nil, small.path, 4).mustRun(noise(3, 512))
	options := newOptions(t, 4, entry("session.prepack.enable_parallel", "1"))
	requireNothingLeft := func(way string) {
		stats := rt.Stats()
		require.Zero(t, stats.InUse, way)
		require.Empty(t, stats.Sessions, way)
		require.LessOrEqual(t, stats.PeakCommitted, stats.Limit, way)
		requireNothingSpilled(t, way)
	}

	_, err := ort.NewDynamicAdvancedSession(large.path, large.inputs, large.outputs, options)
	require.ErrorContains(t, err, "over the limit of 16.0 MiB")
	requireNothingLeft("yalue alone")
	for way, load := range loaders {
		_, err := load(t, rt, large, options)
		require.ErrorIs(t, err, ortshim.ErrOverLimit, way)
		requireNothingLeft(way)

		s, err := load(t, rt, small, options)
		require.NoError(t, err, way)
		got, err := s.run(noise(3, 512))
		s.close()
		require.NoError(t, err, way)
		require.Equal(t, want, got, way)
	}
}

// inTwoStreams deals a model's nodes to two streams, which ORT's parallel mode runs on
// different threads.
func inTwoStreams(t *testing.T, model string) setting {
	path := filepath.Join(t.TempDir(), "streams.json")
	partition := entry("session.node_partition_config_file", path)
	// Where the file is missing, ORT writes one with a single stream.
	_, _, err := ort.GetInputOutputInfoWithOptions(model, newOptions(t, 1, parallelMode, partition))
	require.NoError(t, err)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var config struct {
		Type    string     `json:"type"`
		Streams [][]string `json:"streams"`
		Devices []string   `json:"devices"`
	}
	require.NoError(t, json.Unmarshal(text, &config))
	require.Len(t, config.Streams, 1)
	streams := make([][]string, 2)
	for i, node := range config.Streams[0] {
		streams[i%2] = append(streams[i%2], node)
	}
	config.Streams, config.Devices = streams, slices.Repeat(config.Devices, 2)
	text, err = json.Marshal(config)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, text, 0o600))
	t.Cleanup(func() {
		now, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, text, now, "ORT replaces a file that it cannot use")
	})
	return func(options *ort.SessionOptions) error { return errors.Join(parallelMode(options), partition(options)) }
}

func TestASessionsLimitHoldsInParallelMode(t *testing.T) {
	for name, tc := range map[string]struct {
		load    loader
		streams bool
	}{
		"Load": {byLoad, false}, "Load, with two streams": {byLoad, true},
		"Guard": {byGuard, false}, "Guard, with two streams": {byGuard, true},
	} {
		t.Run(name, func(t *testing.T) {
			rt := limited(t, ortshim.NoLimit)
			if rt == nil {
				return
			}
			unet := describe(t, testenv.Model(t, "unet.onnx"))
			want := openDropIn(t, nil, unet.path, 1).mustRun(image(1, 256, 256))
			mode := parallelMode
			if tc.streams {
				mode = inTwoStreams(t, unet.path)
			}
			s, err := tc.load(t, rt, unet, newOptions(t, 1, mode), ortshim.WithLimit(32*mib), ortshim.WithName("parallel"))
			require.NoError(t, err)
			defer s.close()

			_, err = s.run(image(4, 256, 256))
			require.ErrorIs(t, err, ortshim.ErrOverLimit)
			require.ErrorContains(t, err, "for the session")
			got, err := s.run(image(1, 256, 256))
			require.NoError(t, err)
			require.True(t, slices.Equal(want, got))

			stats := rt.Stats()
			own := stats.Sessions[slices.IndexFunc(stats.Sessions, func(s ortshim.SessionStats) bool { return s.Name == "parallel" })]
			require.Greater(t, own.Peak, uint64(8*mib), "its runs must be charged to it")
			require.LessOrEqual(t, stats.Peak, uint64(32*mib))
		})
	}
}

func TestASessionsLimitHoldsForWeightsPrepackedInParallel(t *testing.T) {
	rt := limited(t, ortshim.NoLimit)
	if rt == nil {
		return
	}
	large := describe(t, generate(t, "large", products(slices.Repeat([]int{512}, 33)...)))
	for way, load := range loaders {
		s, err := load(t, rt, large, newOptions(t, 4, entry("session.prepack.enable_parallel", "1")), ortshim.WithLimit(28*mib))
		if err == nil {
			s.close()
		}
		assert.ErrorIs(t, err, ortshim.ErrOverLimit, "%s, with 32 MiB of weights", way)
	}
}
