package heap

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/provider"
)

func mustAlloc(t require.TestingT, h *Heap, op Op, size uintptr) uintptr {
	addr, status := Enter(h, op, size, nil)
	require.Equal(t, OK, status&Outcome)
	return addr
}

func mustFree(t require.TestingT, h *Heap, addr uintptr) {
	_, status := Enter(h, OpFree, addr, nil)
	require.Equal(t, OK, status&Outcome)
}

// check asserts the package's invariants against live, a map from address to
// size, and returns the number of pages that those blocks touch.
func check(t require.TestingT, h *Heap, pager *fakePager, live map[uintptr]uintptr) int {
	touched := map[provider.Addr]bool{}
	touch := func(addr, end uintptr) {
		base := pager.baseOf(provider.Addr(addr))
		require.Equal(t, base, pager.baseOf(provider.Addr(end-1)))
		for page := base + (provider.Addr(addr)-base)&^(pageSize-1); page < provider.Addr(end); page += pageSize {
			touched[page] = true
		}
	}
	var inUse, end uintptr
	for _, addr := range slices.Sorted(maps.Keys(live)) {
		require.True(t, addr >= end && addr%64 == 0, "blocks are aligned and apart")
		end = addr + (live[addr]+32+63)&^63
		inUse += end - addr
		touch(addr, end)
	}

	busyPages := len(touched)
	for _, s := range h.recent.shelves {
		for s.count != 0 { // of a copy
			b := s.pop().Get()
			touch(b.Addr, b.Addr+b.Size)
		}
	}

	var idlePages, regions uintptr
	for ref := h.regions; ref != 0; ref = ref.get().next {
		regions++
		for r, page := ref.get(), uintptr(0); page < r.size/pageSize; page++ {
			state := *r.state(page)
			if (state == busy) != touched[r.addr(page)] || (state != absent) != pager.committed[r.addr(page)] {
				require.FailNow(t, "wrong page state", "page %d is %d", page, state)
			}
			if state == idle {
				idlePages++
				require.Less(t, page, r.idleEnd)
			}
		}
	}
	require.EqualValues(t, len(pager.reservations), regions)
	require.Equal(t, idlePages, h.idle)
	require.LessOrEqual(t, h.timer.lowWater, h.idle)

	s := h.stats
	require.EqualValues(t, inUse, s.InUse)
	require.EqualValues(t, len(live), s.Allocs-s.Frees)
	require.EqualValues(t, len(pager.committed)*pageSize, s.Committed)
	require.Equal(t, s.Committed, (s.PagesTaken-s.PagesReturned)*pageSize)
	require.True(t, s.InUse <= min(s.Peak, s.Committed) && s.Committed <= s.PeakCommitted && s.PeakCommitted <= h.settings.Limit)
	return busyPages
}

var sizes = rapid.OneOf(
	rapid.UintptrRange(1, smallBelow),
	rapid.SampledFrom([]uintptr{100, smallBelow - 33, smallBelow, 3 << 20}), // which recur
	rapid.UintptrRange(smallBelow, 5*pageSize),
	rapid.UintptrRange(1, 40*pageSize),
	rapid.Map(rapid.UintptrRange(1, 4), func(pages uintptr) uintptr { return pages*pageSize - 32 }),
)

func TestHeapMatchesModel(t *testing.T) {
	for name, device := range map[string]struct {
		slabs    bool
		moveSpan uint64
		hostile  bool
	}{
		"moving pages":     {false, anywhere, false},
		"fixed pages":      {false, 0, false},
		"few moves":        {false, 20 * pageSize, false},
		"slabs":            {true, 0, false},
		"pages that fail":  {false, anywhere, true},
		"fixed and scarce": {false, 0, true},
		"slabs that fail":  {true, 0, true},
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			h, pager := newFake(t, device.slabs, device.moveSpan)
			if device.hostile {
				pager.capacity = rapid.IntRange(1, 100).Draw(t, "capacity")
				h.settings.Limit = rapid.Uint64Range(0, 150*pageSize).Draw(t, "limit")
			}
			live, mostBusy := map[uintptr]uintptr{}, 0
			meter := newMeter(t, math.MaxUint64)
			alloc := func(op Op) func(*rapid.T) {
				return func(t *rapid.T) {
					size := sizes.Draw(t, "size")
					if addr, status := Enter(h, op, size, meter); status&Outcome == OK {
						live[addr] = size
					} else {
						require.True(t, device.hostile && (status == OverLimit || status == OutOfMemory))
					}
				}
			}
			free := func(t *rapid.T) {
				if len(live) == 0 {
					t.Skip("nothing live")
				}
				addr := rapid.SampledFrom(slices.Sorted(maps.Keys(live))).Draw(t, "block")
				_, inside := Enter(h, OpFree, addr+8, nil)
				mustFree(t, h, addr)
				_, twice := Enter(h, OpFree, addr, nil)
				require.Equal(t, [2]Status{NotLive, NotLive}, [2]Status{inside, twice})
				delete(live, addr)
			}
			t.Repeat(map[string]func(*rapid.T){
				"alloc": alloc(OpAlloc), "alloc more": alloc(OpAlloc), "reserve": alloc(OpReserve),
				"free": free, "free more": free,
				"tick": func(*rapid.T) { Enter(h, OpTick, 0, nil) },
				"trim": func(t *rapid.T) {
					before := h.stats.Committed
					released, _ := Enter(h, OpTrim, 0, nil)
					require.EqualValues(t, before-h.stats.Committed, released)
					require.True(t, h.idle == 0 || device.slabs || device.hostile)
				},
				"": func(t *rapid.T) {
					mostBusy = max(mostBusy, check(t, h, pager, live))
					s := h.stats
					require.Equal(t, Account{InUse: s.InUse, Peak: s.Peak, Weights: s.Weights, Allocs: s.Allocs, Limit: math.MaxUint64}, *meter.Account.get())
					if device.hostile {
						pager.failIn = rapid.IntRange(-10, 5).Draw(t, "failIn")
					} else if device.moveSpan == anywhere {
						require.EqualValues(t, mostBusy*pageSize, h.stats.PeakCommitted, "fragmentation costs no memory")
					}
				},
			})

			pager.failIn = 0
			Enter(h, OpClose, 0, nil)
			for addr := range live {
				mustFree(t, h, addr)
			}
			check(t, h, pager, nil)
			require.Empty(t, pager.reservations)
		}))
	}
}

func TestRefusals(t *testing.T) {
	for name, tc := range map[string]struct {
		op   Op
		arg  uintptr
		want Status
	}{
		"nothing":            {OpAlloc, 0, OK},
		"free of null":       {OpFree, 0, OK},
		"foreign free":       {OpFree, 64, Foreign},
		"past the device":    {OpAlloc, 9 * pageSize, OutOfMemory},
		"past the limit":     {OpReserve, 1 << 30, OverLimit},
		"past the most":      {OpAlloc, MaxSize + 1, TooLarge},
		"the largest size_t": {OpAlloc, math.MaxUint64, TooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			h, pager := newFake(t, false, anywhere)
			pager.capacity, h.settings.Limit = 8, 1<<30
			addr, status := Enter(h, tc.op, tc.arg, nil)
			require.Equal(t, tc.want, status)
			require.Zero(t, addr)
			require.Empty(t, pager.reservations)
			mustAlloc(t, h, OpAlloc, 7*pageSize)
		})
	}
}

func newMeter(t require.TestingT, limit uint64) *Meter {
	addr, errno := vm.Map(4096)
	require.Zero(t, errno)
	AccountRef(addr).get().Limit = limit
	return &Meter{Account: AccountRef(addr)}
}

func TestMeterAndAccountLimit(t *testing.T) {
	h, _ := newFake(t, false, anywhere)
	meter := newMeter(t, 1024)
	first, _ := Enter(h, OpAlloc, 512-32, meter)
	Enter(h, OpAlloc, 512-32, meter)
	_, status := Enter(h, OpAlloc, 1, meter)
	require.Equal(t, OverAccount, status)
	mustAlloc(t, h, OpAlloc, 1) // for someone else

	Enter(h, OpFree, first, meter)
	require.Equal(t, [2]int64{512, 1024}, [2]int64{meter.Held, meter.Peak})

	meter.Stopped = true
	_, status = Enter(h, OpAlloc, 1, meter)
	require.Equal(t, Stopped, status)
}

func TestNewPagesNeedCredit(t *testing.T) {
	for _, slabs := range []bool{false, true} {
		h, _ := newFake(t, slabs, anywhere)
		h.settings.OnCredit = true
		Enter(h, OpCredit, pageSize, nil)
		short, status := Enter(h, OpAlloc, 3*pageSize-64, nil)
		require.Equal(t, Short, status)
		require.EqualValues(t, 3*pageSize, short)
		require.Zero(t, h.stats.Failures, "it has not been refused yet")

		Enter(h, OpCredit, 0, nil)
		Enter(h, OpCredit, short, nil)
		mustFree(t, h, mustAlloc(t, h, OpAlloc, 3*pageSize-64))
		require.Zero(t, h.credit)
		mustAlloc(t, h, OpAlloc, 3*pageSize-64) // idle pages cost nothing

		Enter(h, OpCredit, 9*pageSize, nil)
		Enter(h, OpCredit, 0, nil)
		_, status = Enter(h, OpAlloc|Denied, pageSize, nil)
		require.Equal(t, Short, status)
		require.EqualValues(t, 1, h.stats.Failures)
	}
}

func TestAForkedChildKeepsOnlyWhatItCanUse(t *testing.T) {
	h, pager := newFake(t, false, anywhere)
	h.settings.OnCredit = true
	Enter(h, OpCredit, 100*pageSize, nil)
	const forking, other = 1, 2
	meters := map[uintptr]*Meter{0: newMeter(t, 1<<40), forking: newMeter(t, 1<<40), other: newMeter(t, 1<<40)}
	live := map[uintptr]uintptr{}
	alloc := func(meter *Meter, op Op, size uintptr, stays bool) {
		addr, status := Enter(h, op, size, meter)
		if require.Equal(t, OK, status&Outcome); stays {
			live[addr] = size
		}
	}
	for thread, meter := range meters {
		meter.Thread = thread
		alloc(meter, OpAlloc, 3<<20, true) // an output of the run before
		meter.Number = 0
		alloc(meter, OpReserve, 1000, true)
		for _, size := range []uintptr{100, 100, 5 << 20, 7 << 20} {
			alloc(meter, OpAlloc, size, thread != other)
		}
		addr, _ := Enter(h, OpAlloc, 9<<20, meter)
		mustFree(t, h, addr)
	}
	h.Forget(meters[0])

	Enter(h, OpForked, forking, nil)
	require.EqualValues(t, check(t, h, pager, live)*pageSize, h.stats.Committed)
	_, status := Enter(h, OpAlloc, 50<<20, nil)
	require.Equal(t, Short, status)
	Enter(h, OpUnbacked, 0, nil)
	mustAlloc(t, h, OpAlloc, 50<<20)
}

func TestIdlePagesMakeRoomWhereTheyCannotMove(t *testing.T) {
	for _, slabs := range []bool{false, true} {
		h, _ := newFake(t, slabs, 0)
		h.settings.Limit = 10 * pageSize
		mustFree(t, h, mustAlloc(t, h, OpAlloc, 8*pageSize))
		mustAlloc(t, h, OpReserve, 8*pageSize)
	}
}

func TestLongLivedBlocksDoNotPinRunMemory(t *testing.T) {
	h, _ := newFake(t, false, anywhere)
	var activations []uintptr
	for range 20 {
		activations = append(activations, mustAlloc(t, h, OpAlloc, 3<<20))
		mustAlloc(t, h, OpAlloc, 1536)    // an embedding that the caller keeps
		mustAlloc(t, h, OpReserve, 50000) // a weight of another session
	}
	for _, addr := range activations {
		mustFree(t, h, addr)
	}
	Enter(h, OpTrim, 0, nil)
	require.EqualValues(t, 2*pageSize, h.stats.Committed)
}

func TestARecentBlockIsHandedBack(t *testing.T) {
	h, _ := newFake(t, false, anywhere)
	mustAlloc(t, h, OpAlloc, 100)
	below, recent := mustAlloc(t, h, OpAlloc, 5000), mustAlloc(t, h, OpAlloc, 1000)
	mustFree(t, h, below)
	mustFree(t, h, recent)
	require.Equal(t, recent, mustAlloc(t, h, OpAlloc, 1000), "carving would start lower")

	mustFree(t, h, recent)
	require.NotEqual(t, recent, mustAlloc(t, h, OpReserve, 1000), "weights live apart")
}

func TestOnlyATinyHeapIsSparse(t *testing.T) {
	h, pager := newFake(t, false, anywhere)
	for range 1000 {
		mustAlloc(t, h, OpAlloc, 100<<10)
	}
	require.Equal(t, zones, pager.sparse)

	h, pager = newFake(t, false, anywhere)
	mustAlloc(t, h, OpAlloc, pageSize)
	require.Zero(t, pager.sparse)
}

// endWindow ticks until the heap asks for a long wait or none.
func endWindow(h *Heap) (wait uintptr, chores Status) {
	for wait = tickPause; wait == tickPause; {
		wait, chores = Enter(h, OpTick, 0, nil)
	}
	return wait, chores
}

func TestMemoryFollowsRecentPeak(t *testing.T) {
	for _, slabs := range []bool{false, true} {
		h, _ := newFake(t, slabs, anywhere)
		h.config.Paging.Span = pageSize // one region for each size
		run := func(pages uintptr) { mustFree(t, h, mustAlloc(t, h, OpAlloc, pages*pageSize-64)) }
		pagesAfterWindow := func() uint64 {
			wait, _ := endWindow(h)
			require.EqualValues(t, window, wait)
			return h.stats.Committed / pageSize
		}

		run(3)
		run(100)
		require.GreaterOrEqual(t, pagesAfterWindow(), uint64(100))
		run(100)
		require.GreaterOrEqual(t, pagesAfterWindow(), uint64(100))
		run(3)
		require.LessOrEqual(t, pagesAfterWindow(), uint64(3))
		run(3)
		require.EqualValues(t, 3, pagesAfterWindow())

		wait, chores := endWindow(h)
		require.Zero(t, wait, "ticks stop")
		require.Equal(t, TrimMalloc, chores)
		require.Zero(t, h.stats.Committed)
	}
}

func TestMallocIsTrimmedEvenUnderTraffic(t *testing.T) {
	for name, cause := range map[string]struct {
		op  Op
		arg uintptr
	}{"after a load": {OpReserve, 100}, "after tidying": {OpTidy, 0}} {
		t.Run(name, func(t *testing.T) {
			h, _ := newFake(t, false, anywhere)
			_, status := Enter(h, cause.op, cause.arg, nil)
			require.Equal(t, StartTicks, status)
			for _, want := range []Status{TrimMalloc, OK} {
				mustFree(t, h, mustAlloc(t, h, OpAlloc, 100))
				_, chores := endWindow(h)
				require.Equal(t, want, chores)
			}
		})
	}
}
