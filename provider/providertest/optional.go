package providertest

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/strided"
	"github.com/ortshim/go-ortshim/provider"
)

const page = provider.PageSize

// as returns p's optional interface, or skips the test.
func as[T any](t *testing.T, p provider.Provider) T {
	t.Helper()
	optional, ok := p.(T)
	if !ok {
		t.Skip("the provider lacks this optional interface")
	}
	return optional
}

// reserve takes addresses until the test ends.
func reserve(t *testing.T, pager provider.Pager, size uint64) provider.Addr {
	t.Helper()
	addr, err := pager.Reserve(size)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, pager.Unreserve(addr, size)) })
	return addr
}

func testPages(t *testing.T, p provider.Provider) {
	pager := as[provider.Pager](t, p)
	paging := pager.Paging()
	require.NotZero(t, paging.Span)
	require.Zero(t, paging.Span%page)
	_, err := pager.Reserve(1 << 62)
	require.ErrorIs(t, err, provider.ErrOutOfMemory)

	base := reserve(t, pager, 4*page)
	require.Zero(t, uint64(base)%p.Layout().Align)

	// Pages committed by separate calls make one range.
	want := Noise(4*page, 0)
	require.NoError(t, pager.Commit(base, 3*page, false))
	require.NoError(t, pager.Commit(base+3*page, page, true))
	require.NoError(t, p.Write(base, want))
	requireHolds(t, p, base, want)

	// Part of one call's pages can go, even under queued work, and come back.
	require.NoError(t, p.Fill(base+page, page, 1))
	require.NoError(t, pager.Decommit(base+page, page))
	require.NoError(t, pager.Commit(base+page, page, false))
	require.NoError(t, p.Copy(base+page, base, page))
	copy(want[page:], want[:page])
	requireHolds(t, p, base, want)

	require.NoError(t, pager.Decommit(base, 4*page))
	assert.Equal(t, paging, pager.Paging())
}

func testPageMoves(t *testing.T, p provider.Provider) {
	pager := as[provider.Pager](t, p)
	if pager.Paging().MoveSpan == 0 {
		t.Skip("the pager does not move pages")
	}
	first, second := reserve(t, pager, 3*page), reserve(t, pager, page)
	require.NoError(t, pager.Commit(first, 2*page, false))
	require.NoError(t, p.Write(first, Noise(2*page, 0)))

	at := first + page
	for i, to := range []provider.Addr{first + 2*page, second, first + page} {
		require.NoError(t, pager.Move(to, at))
		require.NoError(t, p.Write(to, Noise(page, byte(1+i))))
		require.NoError(t, pager.Commit(at, page, false), "a move leaves its source uncommitted")
		require.NoError(t, p.Fill(at, page, 0))
		requireHolds(t, p, to, Noise(page, byte(1+i)))
		require.NoError(t, pager.Decommit(at, page))
		at = to
	}
	requireHolds(t, p, first, Noise(page, 0))
	require.NoError(t, pager.Decommit(first, 2*page))
}

func testStrided(t *testing.T, p provider.Provider) {
	copier := as[provider.StridedCopier](t, p)
	deep := make([]strided.Axis, provider.MaxRank)
	for i := range deep {
		deep[i] = strided.Axis{N: 2, Dst: 1 << (len(deep) - 1 - i), Src: 1 << i}
	}
	for name, axes := range map[string][]strided.Axis{ // in runs
		"rows":         {{N: 5, Dst: 3, Src: 2}},
		"reversed":     {{N: 70, Dst: 1, Src: -1}},
		"broadcast":    {{N: 9, Dst: 8, Src: 2}, {N: 7, Dst: 1, Src: 0}},
		"transposed":   {{N: 33, Dst: 65, Src: 1}, {N: 65, Dst: 1, Src: 33}},
		"to planar":    {{N: 2, Dst: 303, Src: -300}, {N: 3, Dst: 100, Src: 1}, {N: 100, Dst: 1, Src: 3}},
		"highest rank": deep,
	} {
		t.Run(name, func(t *testing.T) {
			for _, width := range []int{1, 2, 3, 4, 8, 16, 20} {
				checkStrided(t, p, copier, axes, width, 0)
				checkStrided(t, p, copier, axes, width, 1)
			}
		})
	}
}

// checkStrided makes one copy, between addresses that are skew bytes off
// alignment.
func checkStrided(t *testing.T, p provider.Provider, copier provider.StridedCopier, axes []strided.Axis, width, skew int) {
	plan, c := strided.Plan{Width: width}, provider.StridedCopy{Width: uint64(width), Rank: len(axes)}
	for i, a := range axes {
		plan.Add(strided.Axis{N: a.N, Dst: a.Dst * width, Src: a.Src * width})
		c.Axes[i] = provider.Axis(plan.Axes[i])
	}
	to, from := plan.Extents()
	plan.Dst, plan.Src = skew, skew-from.Start
	want, source := Noise(to.Len()+64, 0), Noise(from.Len()+skew, 1)
	dst, src := block(t, p, want), block(t, p, source)
	c.Dst, c.Src = dst+provider.Addr(plan.Dst), src+provider.Addr(plan.Src)

	if err := copier.CopyStrided(c); !errors.Is(err, provider.ErrUnsupported) {
		require.NoError(t, err)
		for to, from := range plan.Runs {
			copy(want[to:], source[from:from+width])
		}
	}
	requireHolds(t, p, dst, want)
}
