package dropintest

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/pool"
)

//go:embed testdata/squeeze.c
var squeezeSource string

// sweep crosses the limit at each allocation of a run in turn, for each set of
// inputs and number of threads. It takes a seeded sample of the allocations
// unless $ORTSHIM_LONG is set.
func sweep(t *testing.T, model string, cases ...[]yalueInput) {
	const limit = 256 << 20
	rt := installWithYalue(t, ortshim.Config{Limit: ortshim.NoLimit})
	require.NoError(t, ort.SetEnvironmentLogLevel(ort.LoggingLevelFatal))
	host, err := pool.Host()
	require.NoError(t, err)
	// Set behind the Runtime's back, the limit finds ORT's loops unknown at first.
	require.NoError(t, host.Configure(pool.Settings{Limit: limit}))
	squeezer, err := cclient.Load(squeezeSource, "-ldl")
	require.NoError(t, err)
	guard, err := rt.NewGuard()
	require.NoError(t, err)
	defer guard.Close()

	random, crossings, refusals := rand.New(rand.NewPCG(5, 5)), 0, 0
	for _, threads := range []int{4, 2, 1} {
		session := openWith(t, model, threads, func(options *ort.SessionOptions) {
			require.NoError(t, rt.Apply(options))
			entry := host.CEntry()
			require.NotZero(t, squeezer.Call("wrap", cclient.String(rt.Library()), uintptr(entry.Call), uintptr(entry.Context), entry.Alloc))
		})
		guarded := func(inputs, outputs []ort.Value) error {
			return guard.Run(t.Context(), session.DynamicAdvancedSession, inputs, outputs)
		}
		for _, inputs := range cases {
			session.mustRun(inputs...) // some kernels keep what their first run allocates
			squeezer.Call("squeeze_at", 0)
			want, idle := session.mustRun(inputs...), rt.Stats().InUse
			places := random.Perm(int(squeezer.Call("squeeze_at", 0)))
			if os.Getenv("ORTSHIM_LONG") == "" {
				places = places[:min(len(places), 15)]
			}
			for _, n := range places {
				squeezer.Call("squeeze_at", uintptr(n+1))
				got, err := session.run(guarded, inputs...)
				squeezer.Call("squeeze_at", 0)
				place := fmt.Sprintf("allocation %d with %d threads", n+1, threads)
				if crossings++; err != nil {
					refusals++
					require.ErrorIs(t, err, ortshim.ErrOverLimit, place)
				} else {
					require.True(t, slices.Equal(want, got), "wrong answer after %s", place)
				}
				require.Equal(t, idle, rt.Stats().InUse, "leak after %s", place)
				require.True(t, slices.Equal(want, session.mustRun(inputs...)), "wrong next run after %s", place)
			}
		}
	}
	require.Greater(t, refusals, crossings/4)
	require.LessOrEqual(t, rt.Stats().PeakCommitted, uint64(limit))
	t.Logf("%s: %d cases, of which %d were refused", filepath.Base(model), crossings, refusals)
}

// sweepSizes returns inputs of a few sizes, or of many if $ORTSHIM_LONG is set.
func sweepSizes(inputs func(size int64) []yalueInput) (cases [][]yalueInput) {
	count := int64(2)
	if os.Getenv("ORTSHIM_LONG") != "" {
		count = 12
	}
	for size := range count {
		cases = append(cases, inputs(size+1))
	}
	return cases
}

func TestSweep(t *testing.T) {
	for model, inputs := range map[string]func(int64) []yalueInput{
		"unet.onnx":      func(n int64) []yalueInput { return []yalueInput{image(1, 64, 32*n)} },
		"encoder.onnx":   func(n int64) []yalueInput { return []yalueInput{below(256, 2, 17*n)} },
		"attention.onnx": func(n int64) []yalueInput { return []yalueInput{noise(1, 64+8*n, 64)} },
	} {
		t.Run(model, func(t *testing.T) {
			if testenv.Subprocess(t) {
				sweep(t, testenv.Model(t, model), sweepSizes(inputs)...)
			}
		})
	}
}
