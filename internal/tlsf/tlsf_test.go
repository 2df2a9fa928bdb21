package tlsf

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "github.com/ortshim/go-ortshim/internal/tool/testenv/seeded"
)

const base = 0x1000

func alloc(h *Heap, size uintptr) (uintptr, bool) {
	free := h.Fit(size)
	if free == 0 {
		return 0, false
	}
	addr := free.Get().Addr
	return addr, h.Carve(free, size, Tag{Account: addr})
}

// checkSpan asserts the package's invariants on one span.
func checkSpan(t require.TestingT, h *Heap, span Ref, size uintptr) {
	end, above := base+size, Ref(0)
	for r := span; r != 0; above, r = r, r.Get().below {
		rng := r.Get()
		require.Equal(t, end, rng.Addr+rng.Size, "ranges tile the span")
		require.Equal(t, above, rng.above)
		end = rng.Addr

		chain := *h.index.bucket(rng.Addr)
		if rng.bin != 0 {
			require.Equal(t, binOf(rng.Size), rng.bin)
			require.True(t, above == 0 || above.Get().bin == 0, "free ranges are adjacent")
			chain = h.bins.heads[rng.bin]
		}
		for chain != 0 && chain != r {
			chain = chain.Get().next
		}
		require.Equal(t, r, chain, "the range is in its bin or the index")
	}
	require.EqualValues(t, base, end)
}

func TestHeapMatchesModel(t *testing.T) {
	const capacity = 2048
	rapid.Check(t, func(t *rapid.T) {
		h, model := new(Heap), make([]byte, capacity) // 1 marks a live byte
		defer h.Dispose()
		span := h.AddSpan(base, capacity, 7)
		type block struct{ addr, size uintptr }
		var live []block

		t.Repeat(map[string]func(*rapid.T){
			"alloc": func(t *rapid.T) {
				size := rapid.IntRange(1, 400).Draw(t, "size")
				addr, ok := alloc(h, uintptr(size))
				if !ok {
					// A hole in the size's own bin may be missed, but no larger one.
					require.False(t, bytes.Contains(model, make([]byte, size+size/columns)))
					return
				}
				taken := model[addr-base:][:size]
				require.Equal(t, make([]byte, size), taken)
				copy(taken, bytes.Repeat([]byte{1}, size))
				live = append(live, block{addr, uintptr(size)})
			},
			"free": func(t *rapid.T) {
				addr := base + uintptr(rapid.IntRange(0, capacity).Draw(t, "stray"))
				if len(live) > 0 && rapid.IntRange(0, 9).Draw(t, "aim") < 9 {
					addr = rapid.SampledFrom(live).Draw(t, "block").addr
				}
				size, tag, free := h.Free(addr)
				i := slices.IndexFunc(live, func(b block) bool { return b.addr == addr })
				if i < 0 {
					require.Zero(t, free)
					return
				}
				require.Equal(t, [2]uintptr{addr, live[i].size}, [2]uintptr{tag.Account, size})
				require.EqualValues(t, 7, free.Get().Owner)
				require.True(t, free.Get().Addr <= addr && addr+size <= free.Get().Addr+free.Get().Size)
				clear(model[addr-base:][:size])
				live = slices.Delete(live, i, i+1)
			},
			"": func(t *rapid.T) {
				checkSpan(t, h, span, capacity)
				require.Equal(t, len(live) == 0, span.Empty())
			},
		})

		for _, b := range live {
			h.Free(b.addr)
		}
		_, ok := alloc(h, capacity)
		require.True(t, ok, "everything merged")
	})
}

func TestSpansNeverMerge(t *testing.T) {
	h := new(Heap)
	defer h.Dispose()
	h.AddSpan(base, 64, 1)
	upper := h.AddSpan(base+64, 64, 2)
	addr, _ := alloc(h, 64)
	h.Free(addr)
	require.Zero(t, h.Fit(128))

	h.RemoveSpan(upper)
	require.EqualValues(t, 1, h.Fit(64).Get().Owner)
}

func TestBookkeepingGrows(t *testing.T) {
	const blocks = 100_000
	h := new(Heap)
	defer h.Dispose()
	span := h.AddSpan(base, blocks*64, 0)
	for i := range uintptr(blocks) {
		addr, ok := alloc(h, 64)
		require.True(t, ok && addr == base+64*i)
	}
	require.GreaterOrEqual(t, h.index.buckets, uintptr(blocks))
	for i := range uintptr(blocks) {
		size, _, _ := h.Free(base + 64*(i*7919%blocks))
		require.EqualValues(t, 64, size)
	}
	require.True(t, span.Empty())
}

func TestBinsAreOrdered(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := uintptr(rapid.Uint64Range(1, 1<<62).Draw(t, "size"))
		require.Contains(t, []uintptr{0, 1}, binOf(size+1)-binOf(size))
		require.Less(t, binOf(size), uintptr(rows*columns))
	})
}
