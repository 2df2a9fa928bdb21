package dropintest

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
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

func long() bool { return os.Getenv("ORTSHIM_LONG") != "" }

// A sweeper crosses the limit at each allocation of a run in turn.
type sweeper struct {
	t        *testing.T
	rt       *ortshim.Runtime
	host     *pool.Pool
	squeezer cclient.Client
	guard    *ortshim.Guard
	random   *rand.Rand
	sample   int // of each run's allocations, unless $ORTSHIM_LONG is set

	crossings, refusals int
}

const sweepLimit = 256 * mib

func loadSqueezer(t *testing.T) cclient.Client {
	squeezer, err := cclient.Load(squeezeSource, "-ldl")
	require.NoError(t, err)
	return squeezer
}

func newSweeper(t *testing.T, squeezer cclient.Client, sample int) *sweeper {
	rt := installWithYalue(t, ortshim.Config{Limit: ortshim.NoLimit})
	require.NoError(t, ort.SetEnvironmentLogLevel(ort.LoggingLevelFatal))
	host, err := pool.Host()
	require.NoError(t, err)
	// Set behind the Runtime's back, the limit finds ORT's loops unknown at first.
	require.NoError(t, host.Configure(pool.Settings{Limit: sweepLimit}))
	guard, err := rt.NewGuard()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, guard.Close()) })
	return &sweeper{t: t, rt: rt, host: host, squeezer: squeezer, guard: guard, random: rand.New(rand.NewPCG(5, 5)), sample: sample}
}

// cross sweeps a session with each set of inputs.
func (s *sweeper) cross(model string, threads int, set setting, cases ...[]yalueInput) {
	t, rt := s.t, s.rt
	session := openWith(t, model, threads, func(options *ort.SessionOptions) {
		if set != nil {
			require.NoError(t, set(options))
		}
		require.NoError(t, rt.Apply(options))
		entry := s.host.CEntry()
		require.NotZero(t, s.squeezer.Call("wrap", cclient.String(rt.Library()), uintptr(entry.Call), uintptr(entry.Context), entry.Alloc))
	})
	guarded := func(inputs, outputs []ort.Value) error {
		return s.guard.Run(t.Context(), session.DynamicAdvancedSession, inputs, outputs)
	}
	for _, inputs := range cases {
		session.mustRun(inputs...) // some kernels keep what their first run allocates
		s.squeezer.Call("squeeze_at", 0)
		want, idle := session.mustRun(inputs...), rt.Stats().InUse
		places := s.random.Perm(int(s.squeezer.Call("squeeze_at", 0)))
		if !long() {
			places = places[:min(len(places), s.sample)]
		}
		for _, n := range places {
			s.squeezer.Call("squeeze_at", uintptr(n+1))
			got, err := session.run(guarded, inputs...)
			s.squeezer.Call("squeeze_at", 0)
			place := fmt.Sprintf("allocation %d of %s with %d threads", n+1, filepath.Base(model), threads)
			if s.crossings++; err != nil {
				s.refusals++
				require.ErrorIs(t, err, ortshim.ErrOverLimit, place)
			} else {
				require.True(t, slices.Equal(want, got), "wrong answer after %s", place)
			}
			require.Equal(t, idle, rt.Stats().InUse, "leak after %s", place)
			requireNothingSpilled(t, place)
			require.True(t, slices.Equal(want, session.mustRun(inputs...)), "wrong next run after %s", place)
		}
	}
}

func (s *sweeper) finish() {
	require.Greater(s.t, s.refusals, s.crossings/4)
	require.LessOrEqual(s.t, s.rt.Stats().PeakCommitted, uint64(sweepLimit))
	s.t.Logf("%s: %d cases, of which %d were refused", s.t.Name(), s.crossings, s.refusals)
}

// sweep crosses the limit with ORT's default options, on several numbers of threads.
func sweep(t *testing.T, model string, cases ...[]yalueInput) {
	s := newSweeper(t, loadSqueezer(t), 15)
	for _, threads := range []int{4, 2, 1} {
		s.cross(model, threads, nil, cases...)
	}
	s.finish()
}

// sweepSizes returns inputs of a few sizes, or of many if $ORTSHIM_LONG is set.
func sweepSizes(inputs func(size int64) []yalueInput) (cases [][]yalueInput) {
	count := int64(2)
	if long() {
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

func TestSweepUnderEachOption(t *testing.T) {
	for name, tc := range map[string]struct {
		set             setting
		streams, global bool
	}{
		"default":        {},
		"dynamic blocks": {set: entry("session.dynamic_block_base", "4")},
		"no spinning":    {set: entry("session.intra_op.allow_spinning", "0")},
		"parallel mode":  {set: parallelMode},
		"two streams":    {streams: true},
		"global threads": {global: true},
	} {
		t.Run(name, func(t *testing.T) {
			if !testenv.Subprocess(t) {
				return
			}
			const threads = 4
			squeezer, library := loadSqueezer(t), cclient.String(testenv.Library(t))
			if tc.global {
				require.NotZero(t, squeezer.Call("start_global_threads", library, threads))
				tc.set = func(options *ort.SessionOptions) error {
					native := reflect.ValueOf(options).Elem().FieldByName("o").Pointer()
					require.NotZero(t, squeezer.Call("use_global_threads", library, native))
					return nil
				}
			}
			s := newSweeper(t, squeezer, 6)
			cross := func(model string, inputs ...yalueInput) {
				if tc.streams {
					tc.set = inTwoStreams(t, model)
				}
				s.cross(model, threads, tc.set, inputs)
			}
			grouped := generate(t, "grouped", groupedAttention)
			for tries := 0; squeezer.Call("largest_served") < 4*mib; tries++ {
				require.Less(t, tries, 5, "the sweep must reach scratch that cannot be refused")
				cross(grouped, pastTokens(2048)...)
			}
			tokens := int64(192)
			if long() { // old releases take a second for each such run
				tokens = 1024
			}
			cross(testenv.Model(t, "attention.onnx"), noise(1, tokens, 64))
			cross(testenv.Model(t, "unet.onnx"), image(1, 64, 64))
			s.finish()
		})
	}
}
