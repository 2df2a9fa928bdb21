package dropintest

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/engine"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/pool"
)

// A fakeCgroup is a folder of files, whose memory.current is a pipe. So it can fill
// up at the very moment that ortshim looks for the nth time.
//
// Its mapped files and some ballast in the pool leave only the room that work may use
// when it is alone. That is never granted in advance, so each check has to look.
type fakeCgroup struct {
	mu                sync.Mutex
	looks, from, till int
}

const (
	fakeLimit, ballast = 768 * mib, 192 * mib
	// looksToRefuse is how often one check looks before it gives up.
	looksToRefuse = 8
)

// cgroupFiles returns a folder with all of a cgroup but its memory.current.
func cgroupFiles(t *testing.T) string {
	root := t.TempDir()
	for path, text := range map[string]string{
		"proc/self/cgroup":    "0::/\n",
		"proc/self/mountinfo": "1 0 0:1 / /group rw - cgroup2 cgroup2 rw\n",
		"group/memory.max":    fmt.Sprintln(fakeLimit),
		"group/memory.stat":   fmt.Sprintf("active_file %d\nfile_mapped %[1]d\n", fakeLimit),
	} {
		path = filepath.Join(root, path)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return root
}

// installInFakeCgroup uses a process of the test's own, and returns nils in the parent.
func installInFakeCgroup(t *testing.T) (*ortshim.Runtime, *fakeCgroup) {
	if !testenv.Subprocess(t, "ORTSHIM_LIMIT=") {
		return nil, nil
	}
	root := cgroupFiles(t)
	g, current := &fakeCgroup{}, filepath.Join(root, "group/memory.current")
	require.NoError(t, syscall.Mkfifo(current, 0o600))
	go g.answer(current)
	engine.CgroupRoot = root
	t.Cleanup(func() { installWithYalue(t, ortshim.Config{Limit: ortshim.NoLimit}) }) // it looks no more
	rt := installWithYalue(t, ortshim.Config{})
	require.NoError(t, ort.SetEnvironmentLogLevel(ort.LoggingLevelFatal))
	host, err := pool.Host()
	require.NoError(t, err)
	_, err = host.Reserve(ballast) // as weights, which no run waits for
	require.NoError(t, err)
	return rt, g
}

// answer gives each reader a pipe of its own, so that none gets two answers.
func (g *fakeCgroup) answer(path string) {
	for {
		pipe, err := os.OpenFile(path, os.O_WRONLY, 0)
		if errors.Is(err, os.ErrNotExist) { // the test has ended
			return
		}
		if err == nil {
			err = errors.Join(syscall.Mkfifo(path+".next", 0o600), os.Rename(path+".next", path))
		}
		if err != nil {
			panic(err)
		}
		used := fakeLimit + 32*mib // the first term is the mapped files
		g.mu.Lock()
		if g.from <= g.looks && g.looks < g.till {
			used = 2 * fakeLimit
		}
		g.looks++
		g.mu.Unlock()
		_, _ = fmt.Fprintln(pipe, used)
		_ = pipe.Close()
	}
}

// fill has the group full for some of the looks to come, and returns how many there have
// been since the last call.
func (g *fakeCgroup) fill(from, till int) (looks int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	looks, g.looks, g.from, g.till = g.looks, 0, from, till
	return looks
}

// sweep does some work again and again, while the group fills at each look in turn: either
// for one check, or for good. It takes a seeded sample or, if $ORTSHIM_LONG is set, all that
// it can in two minutes.
func (g *fakeCgroup) sweep(t *testing.T, rt *ortshim.Runtime, want []uint32, work func() ([]uint32, error)) {
	requireWorks := func(when string) (looks int) {
		rt.Trim() // so that each attempt asks for the same
		g.fill(0, 0)
		got, err := work()
		require.NoError(t, err, when)
		require.True(t, slices.Equal(want, got), "wrong answer %s", when)
		return g.fill(0, 0)
	}
	requireWorks("at first")
	looks, idle := requireWorks("the second time"), rt.Stats().InUse
	var cases, refusals, inHeap int
	began := time.Now()
	for _, n := range rand.New(rand.NewPCG(7, 7)).Perm(2 * looks) {
		if inHeap > 0 && (cases >= 8 && !long() || time.Since(began) > 2*time.Minute) {
			break
		}
		cases++
		from, till := n/2, []int{n/2 + looksToRefuse, math.MaxInt}[n%2]
		place := fmt.Sprintf("after the group was full from look %d to %d", from, till)
		rt.Trim()
		g.fill(from, till)
		got, err := work()
		g.fill(0, 0)
		if err != nil {
			require.ErrorIs(t, err, ortshim.ErrOverLimit, place)
			if refusals++; strings.Contains(err.Error(), "in the C heap") {
				inHeap++
			}
		} else {
			require.True(t, slices.Equal(want, got), "wrong answer %s", place)
		}
		require.Equal(t, idle, rt.Stats().InUse, "leak %s", place)
		requireNothingSpilled(t, place)
		requireWorks(place)
	}
	t.Logf("%s: %d cases, of which %d were refused, %d in the C heap", t.Name(), cases, refusals, inHeap)
	require.Positive(t, inHeap, "the sweep must reach the C heap")
}

// sweepHeap sweeps what a session does with some inputs, by each loader: its load too, or
// only a run.
func sweepHeap(t *testing.T, withLoad bool, path func() string, inputs ...yalueInput) {
	rt, group := installInFakeCgroup(t)
	if rt == nil {
		return
	}
	m, options := describe(t, path()), newOptions(t, 2, entry("session.intra_op.allow_spinning", "0"))
	want := openDropIn(t, nil, m.path, 2).mustRun(inputs...)
	for _, load := range loaders {
		if withLoad {
			group.sweep(t, rt, want, func() ([]uint32, error) {
				s, err := load(t, rt, m, options)
				if err != nil {
					return nil, err
				}
				defer s.close()
				return s.run(inputs...)
			})
			continue
		}
		s, err := load(t, rt, m, options)
		require.NoError(t, err)
		group.sweep(t, rt, want, func() ([]uint32, error) { return s.run(inputs...) })
		s.close()
	}
}

// The first refusal has ortshim run a model of its own, for which there is no room either.
func TestTheFirstRefusalInAFullCgroupIsPrompt(t *testing.T) {
	rt, group := installInFakeCgroup(t)
	if rt == nil {
		return
	}
	path := generate(t, "weights", products(1024, 1024))
	group.fill(0, math.MaxInt)
	start := time.Now()
	_, err := rt.Load(path)
	require.ErrorIs(t, err, ortshim.ErrOverLimit)
	require.Less(t, time.Since(start), 8*time.Second, "it takes milliseconds, unless it waits out a deadline")
}

func TestHeapSweepOfLoads(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		build func(*builder) string
		input yalueInput
	}{
		"filters of 20 KiB":   {convolutions(slices.Repeat([]int{24}, 60)...), noise(1, 24, 120, 120)},
		"filters up to 4 MiB": {convolutions(3, 160, 256, 448, 96, 8), noise(1, 3, 12, 12)},
		"matrices":            {products(64, 66, 512, 1024, 1024, 300, 8), noise(3, 64)},
	} {
		t.Run(name, func(t *testing.T) {
			sweepHeap(t, true, func() string { return generate(t, "weights", tc.build) }, tc.input)
		})
	}
}

func TestHeapSweepOfRuns(t *testing.T) {
	t.Parallel()
	few := generated(func(r *rand.Rand) float32 { return float32(r.IntN(3)) }, 600, 1024)
	for name, tc := range map[string]struct {
		build  func(*builder) string
		inputs []yalueInput
	}{
		"GridSample": {
			func(b *builder) string { return b.op("GridSample", b.input(4), b.input(4)) },
			[]yalueInput{noise(1, 2, 4, 4), noise(1, 256, 256, 2)},
		},
		"Unique":  {func(b *builder) string { return b.op("Unique", b.input(2)) }, []yalueInput{few}},
		"NonZero": {func(b *builder) string { return b.cast(b.op("NonZero", b.input(2)), dtype.Float32) }, []yalueInput{few}},
		"Resize":  {func(b *builder) string { return b.op("Resize", b.input(1), "", "", b.ints(1<<18)) }, []yalueInput{noise(3)}},
	} {
		t.Run(name, func(t *testing.T) {
			sweepHeap(t, false, func() string {
				if name == "GridSample" && ort.GetVersion() < "1.31" {
					t.Skip("older releases may take nothing from the C heap for it")
				}
				return generate(t, name, tc.build)
			}, tc.inputs...)
		})
	}
}

// ORT's matrix kernels never check their scratch for NULL. A thread takes it once and keeps
// it, spilled or not, so each run here has a new thread.
func TestHeapSweepOfScratchThatThreadsKeep(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		build func(*builder) string
		rows  int64
	}{"MatMulNBits": {fourBitProduct, 4}, "MatMulInteger": {integerProduct, 48}} {
		t.Run(name, func(t *testing.T) {
			rt, group := installInFakeCgroup(t)
			if rt == nil {
				return
			}
			s, err := byLoad(t, rt, describe(t, generate(t, name, tc.build)), newOptions(t, 1))
			require.NoError(t, err)
			defer s.close()
			run := func(from, till int) (bits []uint32, looks int, err error) {
				rt.Trim()
				group.fill(from, till)
				var thread sync.WaitGroup
				thread.Go(func() {
					runtime.LockOSThread() // so that it ends with the goroutine
					bits, err = s.run(noise(tc.rows, quantizedDepth))
				})
				thread.Wait()
				return bits, group.fill(0, 0), err
			}
			want, looks, err := run(0, 0)
			require.NoError(t, err)
			require.Positive(t, looks)
			for n := range 2 * looks {
				from, till := n/2, []int{n/2 + looksToRefuse, math.MaxInt}[n%2]
				if got, _, err := run(from, till); err != nil {
					require.ErrorIs(t, err, ortshim.ErrOverLimit, "full from look %d to %d", from, till)
				} else {
					require.Equal(t, want, got, "full from look %d to %d", from, till)
				}
			}
			got, _, err := run(0, 0)
			require.NoError(t, err)
			require.Equal(t, want, got)
		})
	}
}
