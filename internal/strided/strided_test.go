package strided

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "github.com/ortshim/go-ortshim/internal/tool/testenv/seeded"
)

func plan(width int, axes ...Axis) Plan {
	p := Plan{Width: width}
	for _, a := range axes {
		p.Add(a)
	}
	dst, src := p.Extents()
	p.Dst, p.Src = -dst.Start, -src.Start
	return p
}

func noise(size int, seed byte) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(b)
	return b
}

// requireCopies checks the simplified plan against the loop that p spells out.
// Bytes on either side of the destination show a write that strays.
func requireCopies(t require.TestingT, p Plan) {
	const margin = 64
	to, from := p.Extents()
	src, want := noise(from.End, 1), noise(to.End+2*margin, 2)
	got := slices.Clone(want)
	for d, s := range p.Runs {
		copy(want[margin+d:], src[s:s+p.Width])
	}
	simple := p
	require.True(t, simple.Simplify())
	simple.Copy(got[margin:], src)
	require.True(t, bytes.Equal(want, got), "width %d, axes %v", p.Width, p.Axes[:p.Rank])
}

func TestSimplify(t *testing.T) {
	for name, tc := range map[string]struct{ in, want Plan }{
		"dense is one run":      {plan(4, Axis{2, 48, 48}, Axis{3, 16, 16}, Axis{4, 4, 4}), plan(96)},
		"both reversed":         {plan(4, Axis{5, -4, -4}), plan(20)},
		"both transposed":       {plan(1, Axis{3, 1, 1}, Axis{2, 3, 3}), plan(6)},
		"batch and heads merge": {plan(2, Axis{2, 64, 16}, Axis{4, 16, 4}, Axis{2, 2, 2}), plan(4, Axis{8, 16, 4})},
		"broadcast axes merge":  {plan(1, Axis{2, 3, 0}, Axis{3, 1, 0}), plan(1, Axis{6, 1, 0})},
		"NHWC to NCHW": {
			plan(1, Axis{4, 5, 15}, Axis{5, 1, 3}, Axis{3, 20, 1}),
			plan(1, Axis{3, 20, 1}, Axis{20, 1, 3}),
		},
	} {
		t.Run(name, func(t *testing.T) {
			require.True(t, tc.in.Simplify())
			clear(tc.in.Axes[tc.in.Rank:])
			assert.Equal(t, tc.want, tc.in)
		})
	}
}

func TestSimplifyRefusesRepeatedWrites(t *testing.T) {
	for name, p := range map[string]Plan{
		"zero stride":      plan(1, Axis{2, 0, 1}),
		"runs that touch":  plan(4, Axis{2, 3, 4}),
		"rows that touch":  plan(1, Axis{2, 2, 3}, Axis{3, 1, 1}),
		"opposite strides": plan(1, Axis{2, -1, 2}, Axis{2, 1, 1}),
	} {
		assert.False(t, p.Simplify(), name)
	}
}

func TestRunsFollowTheAxes(t *testing.T) {
	p := plan(1, Axis{2, 10, -1}, Axis{3, 1, 0})
	var got [][2]int
	for d, s := range p.Runs {
		got = append(got, [2]int{d, s})
	}
	assert.Equal(t, [][2]int{{0, 1}, {1, 1}, {2, 1}, {10, 0}, {11, 0}, {12, 0}}, got)
}

// drawPlan nests each side's axes in a random order, with gaps and reversals,
// and broadcasts some of the source's.
func drawPlan(t *rapid.T, width int) Plan {
	axes := make([]Axis, rapid.IntRange(0, 8).Draw(t, "rank"))
	order, budget := make([]int, len(axes)), 20000
	for i := range axes {
		axes[i].N = rapid.IntRange(1, min(budget, 2+200/(len(axes)*len(axes)))).Draw(t, "n")
		order[i], budget = i, budget/axes[i].N
	}
	nest := func(set func(a *Axis, stride int), factors ...int) {
		stride := width
		for _, i := range rapid.Permutation(order).Draw(t, "order") {
			set(&axes[i], stride*rapid.SampledFrom(factors).Draw(t, "factor"))
			stride = stride*axes[i].N + rapid.SampledFrom([]int{0, 0, 0, 1, width}).Draw(t, "gap")
		}
	}
	nest(func(a *Axis, stride int) { a.Dst = stride }, 1, 1, -1)
	nest(func(a *Axis, stride int) { a.Src = stride }, 1, 1, 1, -1, 0)
	return plan(width, axes...)
}

var widths = rapid.SampledFrom([]int{1, 2, 4, 8, 16, 3, 24, 70})

func TestCopyMatchesNaiveLoop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { requireCopies(t, drawPlan(t, widths.Draw(t, "width"))) })
}

func TestSplitCopiesTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawPlan(t, widths.Draw(t, "width"))
		require.True(t, p.Simplify())
		to, from := p.Extents()
		src, want, got := noise(from.End, 1), noise(to.End, 2), noise(to.End, 2)
		p.Copy(want, src)

		gather, scatter := p.Split()
		scratch := make([]byte, p.Size())
		gather.Copy(scratch, src)
		scatter.Copy(got, scratch)
		require.Equal(t, want, got)
	})
}

func TestHalvesCopyTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawPlan(t, widths.Draw(t, "width"))
		require.True(t, p.Simplify())
		if p.Rank == 0 {
			t.Skip("one run has no halves")
		}
		to, from := p.Extents()
		src, want, got := noise(from.End, 1), noise(to.End, 2), noise(to.End, 2)
		p.Copy(want, src)

		first, second := p.Halve()
		first.Copy(got, src)
		second.Copy(got, src)
		require.Equal(t, want, got)
		require.Equal(t, p.Size(), first.Size()+second.Size())
	})
}

// Every size around a block's or a tile's edge, so every vector routine's too.
func TestTransposes(t *testing.T) {
	sides := []int{2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 95, 96, 131}
	for _, w := range []int{1, 2, 4, 8, 16} {
		for _, rows := range sides {
			for _, cols := range sides {
				requireCopies(t, plan(w, Axis{rows, cols * w, w}, Axis{cols, w, rows * w}))
				requireCopies(t, plan(w, Axis{rows, cols * w, -w}, Axis{cols, w, rows * w}))
				requireCopies(t, plan(w, Axis{rows, cols * w, w}, Axis{cols, w, -rows*w - 1}))
				requireCopies(t, plan(w, Axis{rows, cols*w + 1, w}, Axis{cols, w, rows * w}))
			}
		}
	}
}

// Only a huge copy streams, so this asks for it, with lanes that are aligned and
// that are not.
func TestStreamedShuffles(t *testing.T) {
	for _, w := range []int{1, 2, 4, 8} {
		for channels := 2; channels <= 4; channels++ {
			for _, n := range []int{1024, 1040, 1041, 5008} {
				for _, p := range []Plan{
					plan(w, Axis{channels, n * w, w}, Axis{n, w, channels * w}),
					plan(w, Axis{n, channels * w, w}, Axis{channels, w, n * w}),
				} {
					for _, p.Dst = range []int{0, 8, 16} {
						src, want, got := noise(p.Size(), 1), noise(p.Size()+64, 2), noise(p.Size()+64, 2)
						p.Copy(want, src)
						p.copySerial(unsafe.Pointer(&got[0]), unsafe.Pointer(&src[0]), true)
						require.True(t, bytes.Equal(want, got), "%+v", p)
					}
				}
			}
		}
	}
}

func TestWideRuns(t *testing.T) {
	for width := 1; width < 100_000; width += 1 + width/16 {
		requireCopies(t, plan(width, Axis{3, width + 5, -width}))
		requireCopies(t, plan(width, Axis{3, width + cacheLine, width})) // aligned alike
	}
}

func TestMoveIsCopy(t *testing.T) {
	for _, size := range []int{0, 1, 2047, 2048, 5001, parallelSize + 1} {
		for _, gap := range []int{1, size / 2, size, size + 33} {
			got := noise(size+gap, 1)
			want := slices.Clone(got)
			Move(got[gap:], got[:size])
			copy(want[gap:], want[:size])
			require.True(t, bytes.Equal(want, got), "%d bytes up by %d", size, gap)
			clear(got[:gap])
			clear(want[:gap])
			Move(got[:size], got[gap:])
			copy(want[:size], want[gap:])
			require.True(t, bytes.Equal(want, got), "%d bytes down by %d", size, gap)
		}
	}
}

func largePlans() map[string]Plan {
	const n = parallelSize + 12345
	bitReversal := plan(128)
	for i := range MaxRank {
		bitReversal.Add(Axis{2, 128 << i, 128 << (MaxRank - 1 - i)})
	}
	return map[string]Plan{
		"one run":      plan(n),
		"streamed":     plan(100_001, Axis{1 + streamSize/100_000, 100_003, 100_001}),
		"two runs":     plan(n/2, Axis{2, n, -n}),
		"rows":         plan(1000, Axis{n / 1000, 1024, 1000}),
		"transpose":    plan(4, Axis{1401, 1603 * 4, 4}, Axis{1603, 4, 1401 * 4}),
		"to planar":    plan(1, Axis{3, n / 3, 1}, Axis{n / 3, 1, 3}),
		"broadcast":    plan(8, Axis{n / 8, 8, 0}),
		"short axes":   bitReversal,
		"batch of two": plan(2, Axis{2, n, n}, Axis{n / 12, 6, 2}, Axis{3, 2, n / 6}),
	}
}

func TestParallelCopiesAtOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(maxThreads))
	var all sync.WaitGroup
	for name, p := range largePlans() {
		all.Go(func() { t.Run(name, func(t *testing.T) { requireCopies(t, p) }) })
	}
	all.Wait()
}

func TestCopyChecksBoundsFirst(t *testing.T) {
	p := plan(4, Axis{3, 8, 4})
	dst := make([]byte, 20)
	assert.Panics(t, func() { p.Copy(dst[:19], noise(12, 1)) })
	assert.Panics(t, func() { p.Copy(dst, noise(11, 1)) })
	assert.Equal(t, make([]byte, 20), dst)
}

func TestCopyPackedMatchesNaiveLoop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bits := rapid.SampledFrom([]int{2, 4}).Draw(t, "bits")
		p := drawPlan(t, rapid.IntRange(1, 12).Draw(t, "width"))
		to, from := p.Extents()
		src, want := noise((from.End*bits+7)/8, 1), noise((to.End*bits+7)/8, 2)
		got := slices.Clone(want)
		for d, s := range p.Runs {
			for i := range p.Width * bits {
				d, s := d*bits+i, s*bits+i
				want[d/8] = want[d/8]&^(1<<(d%8)) | src[s/8]>>(s%8)&1<<(d%8)
			}
		}
		require.True(t, p.Simplify())
		if p.InBytes(bits) {
			p.Copy(got, src)
		} else {
			p.CopyPacked(got, src, bits)
		}
		require.Equal(t, want, got)
	})
}

func BenchmarkTranspose(b *testing.B) {
	for _, w := range []int{1, 4} {
		for _, side := range []int{64, 256, 1000, 1024, 4096} {
			b.Run(fmt.Sprintf("width=%d/side=%d", w, side), func(b *testing.B) {
				p := plan(w, Axis{side, side * w, w}, Axis{side, w, side * w})
				dst, src := noise(p.Size(), 1), noise(p.Size(), 2)
				b.SetBytes(int64(p.Size()))
				for b.Loop() {
					p.Copy(dst, src)
				}
			})
		}
	}
}
