package heap

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "github.com/ortshim/go-ortshim/internal/tool/testenv/seeded"
	"github.com/ortshim/go-ortshim/provider"
)

// needsRuntime fails the test if it is called while the heap should be deferring.
type needsRuntime struct {
	provider.Pager
	t *rapid.T
	h *Heap
}

func (n needsRuntime) called() {
	require.False(n.t, n.h.config.Deferring, "called without the runtime")
}

func (n needsRuntime) Fence() error { n.called(); return nil }

func (n needsRuntime) Reserve(size uint64) (provider.Addr, error) {
	n.called()
	return n.Pager.Reserve(size)
}

func (n needsRuntime) Unreserve(addr provider.Addr, size uint64) error {
	n.called()
	return n.Pager.Unreserve(addr, size)
}

func (n needsRuntime) Commit(addr provider.Addr, size uint64, sparse bool) error {
	n.called()
	return n.Pager.Commit(addr, size, sparse)
}

func (n needsRuntime) Decommit(addr provider.Addr, size uint64) error {
	n.called()
	return n.Pager.Decommit(addr, size)
}

func (n needsRuntime) Move(dst, src provider.Addr) error { n.called(); return n.Pager.Move(dst, src) }

func TestDeferringChangesNothingButTheDoor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		slabs, fences := rapid.Bool().Draw(t, "slabs"), rapid.Bool().Draw(t, "fences")
		moveSpan := rapid.SampledFrom([]uint64{0, anywhere}).Draw(t, "moveSpan")
		var heaps [2]*Heap // the first defers
		for i := range heaps {
			h, pager := newFake(t, slabs, moveSpan)
			device := needsRuntime{pager, t, h}
			h.config.Pager, h.config.Deferring, h.settings.Limit = device, i == 0, 60*pageSize
			if heaps[i] = h; fences {
				h.config.Fencer = device
			}
		}
		both := func(op Op, arg uintptr) uintptr {
			value, status := Enter(heaps[0], op, arg, nil)
			if status == Deferred {
				require.True(t, op != OpFree || heaps[0].closed, "a free needs no driver")
				value, status = EnterWithRuntime(heaps[0], op, arg, nil)
			}
			wantValue, wantStatus := Enter(heaps[1], op, arg, nil)
			require.Equal(t, []any{wantValue, wantStatus, heaps[1].stats}, []any{value, status, heaps[0].stats})
			return value
		}
		var live []uintptr
		alloc := func(t *rapid.T) {
			live = append(live, both(rapid.SampledFrom([]Op{OpAlloc, OpReserve}).Draw(t, "op"), sizes.Draw(t, "size")))
		}
		t.Repeat(map[string]func(*rapid.T){
			"alloc": alloc, "alloc more": alloc,
			"free": func(t *rapid.T) {
				if len(live) == 0 {
					t.Skip("nothing live")
				}
				i := rapid.IntRange(0, len(live)-1).Draw(t, "block")
				both(OpFree, live[i])
				live[i] = 0
			},
			"return": func(t *rapid.T) { both(rapid.SampledFrom([]Op{OpTick, OpTrim}).Draw(t, "op"), 0) },
		})
		both(OpClose, 0)
		for _, addr := range live {
			both(OpFree, addr)
		}
		require.Zero(t, heaps[0].regions)
	})
}

func TestReuseIsNotDeferred(t *testing.T) {
	h, _ := newFake(t, false, 0)
	mustFree(t, h, mustAlloc(t, h, OpAlloc, 5*pageSize))
	h.config.Deferring = true
	mustFree(t, h, mustAlloc(t, h, OpAlloc, 4*pageSize))
	_, status := Enter(h, OpAlloc, 7*pageSize, nil)
	require.Equal(t, Deferred, status)
}

// Two owners' weights are interleaved. One is suspended, and then resumed or
// freed, while the other comes and goes.
func TestSuspensionTakesOnlyItsOwnersPages(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, pager := newFake(t, false, anywhere)
		meter := newMeter(t, math.MaxUint64)
		ours, theirs := map[uintptr]uintptr{}, map[uintptr]uintptr{}
		other := func() {
			size := sizes.Draw(t, "size")
			theirs[mustAlloc(t, h, OpReserve, size)] = size
			for addr, size := range theirs {
				base := pager.baseOf(provider.Addr(addr))
				for at := base + (provider.Addr(addr)-base)&^(pageSize-1); at < provider.Addr(addr+size); at += pageSize {
					require.True(t, pager.committed[at], "another's block lies on a page that is away")
				}
			}
		}
		var order []uintptr
		for range rapid.IntRange(1, 8).Draw(t, "weights") {
			if rapid.Bool().Draw(t, "interleaved") {
				other()
			}
			size := sizes.Draw(t, "size")
			addr, _ := Enter(h, OpReserve, size, meter)
			ours[addr], order = size, append(order, addr)
		}

		before, extents := h.stats, h.Evictable(meter.Account)
		for _, e := range extents {
			require.NoError(t, h.Evict(meter.Account, e))
		}
		away := h.stats.Suspended
		require.Equal(t, [2]uint64{before.Committed - away, before.InUse - away}, [2]uint64{h.stats.Committed, h.stats.InUse})
		require.LessOrEqual(t, meter.Account.get().Weights-away, uint64(len(ours))*2*pageSize, "only the ends of a block stay")
		other()
		Enter(h, OpTrim, 0, nil)

		if rapid.Bool().Draw(t, "resumed") {
			for _, e := range extents {
				require.Equal(t, OK, h.Restore(meter.Account, e))
			}
			for addr, size := range ours {
				theirs[addr] = size
			}
		} else {
			for _, addr := range rapid.Permutation(order).Draw(t, "order") {
				mustFree(t, h, addr)
				other()
			}
			require.Zero(t, meter.Account.get().InUse)
		}
		require.Zero(t, h.stats.Suspended)
		check(t, h, pager, theirs)
	})
}
