package pool_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/host"
)

const mib = 1 << 20

func newPool(t *testing.T, source provider.Provider, settings pool.Settings) *pool.Pool {
	t.Helper()
	p, err := pool.New(source)
	require.NoError(t, err)
	require.NoError(t, p.Configure(settings))
	t.Cleanup(func() { require.NoError(t, p.Close()) })
	return p
}

// block allocates size bytes and views them.
func block(t *testing.T, p *pool.Pool, size uint64) (provider.Addr, []byte) {
	t.Helper()
	addr, err := p.Alloc(size)
	require.NoError(t, err)
	return addr, vm.Bytes(uintptr(addr), size)
}

// unpaged hides the host's paging, so that a pool takes slabs.
type unpaged struct{ provider.Provider }

func TestConcurrentBlocksNeverOverlap(t *testing.T) {
	for name, source := range map[string]provider.Provider{"pages": host.New(), "slabs": unpaged{host.New()}} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, source, pool.Settings{IdleWindow: time.Millisecond})
			type filled struct {
				addr provider.Addr
				size uint64
				mark byte
			}
			release := func(b filled) {
				data := vm.Bytes(uintptr(b.addr), b.size)
				assert.Equal(t, len(data), bytes.Count(data, []byte{b.mark}), "a live block changed")
				assert.NoError(t, p.Free(b.addr))
			}

			live := make(chan filled, 64) // so that another goroutine frees each block
			var workers sync.WaitGroup
			for worker := range uint64(8) {
				workers.Go(func() {
					random := rand.New(rand.NewPCG(worker, 0))
					for i := range 1500 {
						b := filled{size: 1 + random.Uint64N(2<<random.IntN(22)), mark: byte(random.Uint32())}
						var err error
						if b.addr, err = p.Alloc(b.size); !assert.NoError(t, err) {
							return
						}
						assert.Zero(t, b.addr%64)
						assert.NoError(t, source.Fill(b.addr, b.size, b.mark))
						if live <- b; i >= 6 {
							release(<-live)
						}
						if s := p.Stats(); i%500 == 0 {
							p.Trim()
						} else {
							assert.LessOrEqual(t, s.InUse, min(s.Peak, s.Committed))
						}
					}
				})
			}
			workers.Wait()
			close(live)
			for b := range live {
				release(b)
			}
			require.Zero(t, p.Stats().InUse)
			require.Eventually(t, func() bool { return p.Stats().Committed == 0 }, time.Minute, time.Millisecond)
		})
	}
}

func TestBadRequestsLeaveThePoolWorking(t *testing.T) {
	p := newPool(t, host.New(), pool.Settings{Limit: 64 * mib})
	kept, _ := block(t, p, 100)
	freed, _ := block(t, p, 100)
	require.NoError(t, p.Free(freed))
	alloc := func(size uint64) error { _, err := p.Alloc(size); return err }

	for name, tc := range map[string]struct {
		err, want error
		text      string
	}{
		"double free":    {p.Free(freed), pool.ErrBadFree, "double free"},
		"interior free":  {p.Free(kept + 64), pool.ErrBadFree, "inside a block"},
		"foreign free":   {p.Free(4096), pool.ErrBadFree, "foreign"},
		"over the limit": {alloc(63 * mib), pool.ErrOverLimit, "allocate 63.0 MiB on cpu: out of memory: over the limit of 64.0 MiB"},
		"absurd size":    {alloc(math.MaxUint64), provider.ErrOutOfMemory, "no block may exceed 4"},
	} {
		assert.ErrorIs(t, tc.err, tc.want, name)
		assert.ErrorContains(t, tc.err, tc.text, name)
	}

	stats := p.Stats()
	require.Equal(t, [3]uint64{192, 3, 2}, [3]uint64{stats.InUse, stats.BadFrees, stats.Failures})
	require.NoError(t, alloc(60*mib))
}

// A bank grants what it has left.
type bank struct{ left, asked uint64 }

var errBroke = errors.New("the bank's own words")

func (b *bank) Limit(*pool.Pool) uint64 { return b.left }

func (b *bank) Grant(p *pool.Pool, short uint64) error {
	if b.asked++; short > b.left {
		return errBroke
	}
	b.left -= short
	p.Credit(short)
	return nil
}

func TestABackerIsAskedForAllGrowth(t *testing.T) {
	backer := &bank{left: 50 * mib}
	p := newPool(t, host.New(), pool.Settings{Backer: backer, Limit: 300 * mib, IdleWindow: time.Hour})
	_, err := p.Alloc(100 * mib)
	require.ErrorIs(t, err, errBroke)
	require.EqualValues(t, 50*mib, p.Limit())

	backer.left = 500 * mib
	require.EqualValues(t, 300*mib, p.Limit())
	addr, _ := block(t, p, 100*mib)
	require.Equal(t, p.Stats().Committed, 500*mib-backer.left)
	before := backer.asked
	for range 100 {
		require.NoError(t, p.Free(addr))
		addr, _ = block(t, p, 100*mib)
	}
	require.Equal(t, before, backer.asked, "steady work does not ask")
}

type exhausted struct{ provider.Provider }

var errDriver = errors.New("the driver's own words")

func (exhausted) Alloc(uint64) (provider.Addr, error) { return 0, errDriver }

func TestADevicesErrorIsKept(t *testing.T) {
	_, err := newPool(t, exhausted{host.New()}, pool.Settings{}).Alloc(1)
	require.ErrorIs(t, err, errDriver)
}

func TestCloseWaitsForLiveBlocks(t *testing.T) {
	p := newPool(t, host.New(), pool.Settings{})
	addr, data := block(t, p, 3*mib)
	require.NoError(t, p.Close())

	_, err := p.Alloc(1)
	require.ErrorIs(t, err, pool.ErrClosed)
	data[len(data)-1] = 1
	require.NoError(t, p.Free(addr))
	require.Zero(t, p.Stats().Committed)
	require.ErrorIs(t, p.Free(addr), pool.ErrBadFree)
}

func TestTheHostPoolStaysOpen(t *testing.T) {
	p, err := pool.Host()
	require.NoError(t, err)
	require.ErrorIs(t, p.Close(), provider.ErrUnsupported)
	addr, _ := block(t, p, 1)
	require.NoError(t, p.Free(addr))
}

func TestPoison(t *testing.T) {
	p := newPool(t, host.New(), pool.Settings{Poison: true, IdleWindow: time.Hour})
	addr, data := block(t, p, 1000)
	require.Equal(t, bytes.Repeat([]byte{0xFF}, 1000), data)
	require.NoError(t, p.Free(addr))
	require.Equal(t, bytes.Repeat([]byte{0xDB}, 1000), data)

	addr, _ = block(t, p, 1000)
	vm.Bytes(uintptr(addr), 1001)[1000] = 0
	require.ErrorIs(t, p.Free(addr), pool.ErrOverrun)
	require.Zero(t, p.Stats().InUse)
}

func TestDoorSetting(t *testing.T) {
	t.Setenv("ORTSHIM_DOOR", " Ordinary\r")
	require.Equal(t, pool.Ordinary, newPool(t, host.New(), pool.Settings{}).Door())

	t.Setenv("ORTSHIM_DOOR", "side")
	_, err := pool.New(host.New())
	require.ErrorContains(t, err, `ORTSHIM_DOOR is "side"`)
}
