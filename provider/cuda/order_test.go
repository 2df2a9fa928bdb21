//go:build linux

package cuda_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/cuda"
	"github.com/ortshim/go-ortshim/provider/cuda/cudatest"
	"github.com/ortshim/go-ortshim/provider/providertest"
)

// The fake's WAIT_ bits.
const (
	contextWait = 1 << iota
	streamWait
	eventWait
)

// A hazard lets go of memory under work that is still queued, and that is to
// leave want at the device address dst.
type hazard func(t *testing.T, gpu *cuda.GPU, dst provider.Addr, want []byte)

var hazards = map[string]struct {
	wait uint64 // what makes it safe
	run  hazard
}{
	"the host reuses a pinned block": {streamWait, func(t *testing.T, gpu *cuda.GPU, dst provider.Addr, want []byte) {
		p := newPool(t, gpu.Pinned())
		for reused, first := false, queueFrom(t, gpu, p, dst, want); !reused; {
			addr := alloc(t, p, uint64(len(want)))
			clear(vm.Bytes(uintptr(addr), uint64(len(want))))
			require.NoError(t, p.Free(addr))
			reused = addr == first || p.Stats().Committed > page
		}
	}},
	"the pool poisons a pinned block": {streamWait, func(t *testing.T, gpu *cuda.GPU, dst provider.Addr, want []byte) {
		p := newPool(t, gpu.Pinned())
		require.NoError(t, p.Configure(pool.Settings{Poison: true, IdleWindow: time.Hour}))
		queueFrom(t, gpu, p, dst, want)
		p.Trim()
	}},
	"a page is unmapped": {contextWait, func(t *testing.T, gpu *cuda.GPU, dst provider.Addr, want []byte) {
		p := newPool(t, gpu.Memory())
		queueFrom(t, gpu, p, dst, want)
		p.Trim()
	}},
	"a page is moved": {contextWait, func(t *testing.T, gpu *cuda.GPU, dst provider.Addr, want []byte) {
		p := newPool(t, gpu.Memory())
		queueFrom(t, gpu, p, dst, want)
		weight, err := p.Reserve(1)
		require.NoError(t, err)
		require.NoError(t, p.Free(weight))
	}},
	"a slab is freed": {contextWait, func(t *testing.T, gpu *cuda.GPU, dst provider.Addr, want []byte) {
		p := newPool(t, struct{ provider.Provider }{gpu.Memory()})
		queueFrom(t, gpu, p, dst, want)
		p.Trim()
	}},
	"a staging slot is refilled": {eventWait, func(t *testing.T, gpu *cuda.GPU, dst provider.Addr, want []byte) {
		for at := 0; at < len(want); at += 1 << 10 {
			require.NoError(t, gpu.Memory().Write(dst+provider.Addr(at), want[at:at+1<<10]))
		}
	}},
}

// newPool returns a pool that returns no memory until it is told to.
func newPool(t *testing.T, source provider.Provider) *pool.Pool {
	p, err := pool.New(source)
	require.NoError(t, err)
	require.NoError(t, p.Configure(pool.Settings{IdleWindow: time.Hour}))
	t.Cleanup(func() { require.NoError(t, p.Close()) })
	return p
}

// queueFrom does as ORT does: it queues a copy from a block, and frees the block.
func queueFrom(t *testing.T, gpu *cuda.GPU, p *pool.Pool, dst provider.Addr, want []byte) provider.Addr {
	src := alloc(t, p, uint64(len(want)))
	require.NoError(t, p.Provider().Write(src, want))
	require.NoError(t, gpu.Memory().Copy(dst, src, uint64(len(want))))
	require.NoError(t, p.Free(src))
	return src
}

// survives reports whether a hazard's queued work gave the right result.
func survives(t *testing.T, config cuda.Config, run hazard, afterwards func()) bool {
	config.MovePages = true
	gpu, err := cuda.Open(0, config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = gpu.Close() }) // a fault is sticky, and the result tells of it
	want, got := providertest.Noise(64<<10, 0), make([]byte, 64<<10)
	dst, err := gpu.Memory().Alloc(uint64(len(want)))
	require.NoError(t, err)
	run(t, gpu, dst, want)
	afterwards()
	return gpu.Memory().Read(got, dst) == nil && gpu.Memory().Free(dst, uint64(len(want))) == nil && bytes.Equal(want, got)
}

func TestGPUWorkOutlivesItsMemory(t *testing.T) {
	for name, hazard := range hazards {
		t.Run(name, func(t *testing.T) { require.True(t, survives(t, anyDriver(t), hazard.run, func() {})) })
	}
}

func TestEachHazardStrikesWithoutItsWait(t *testing.T) {
	for name, hazard := range hazards {
		t.Run(name, func(t *testing.T) {
			fake := cudatest.New(t)
			fake.Set("skip_waits", hazard.wait)
			require.False(t, survives(t, cuda.Config{Library: fake.Library}, hazard.run, func() { fake.Set("skip_waits", 0) }))
			if breaches := fake.Breaches(); hazard.wait == contextWait {
				require.Contains(t, breaches, "memory was taken from under queued work")
			}
		})
	}
}

func TestReuseMakesNoCallToTheDriver(t *testing.T) {
	fake, config := newFake(t)
	gpu := open(t, 0, config)
	for source, allowed := range map[provider.Provider]uint64{
		gpu.Memory(): 0,
		gpu.Pinned(): 2 * 10, // a push and a wait, each time round the slab
	} {
		p := newPool(t, source)
		require.NoError(t, p.Free(alloc(t, p, 1000)))
		before := fake.Get("calls")
		for range 10_000 {
			require.NoError(t, p.Free(alloc(t, p, 1000)))
		}
		require.LessOrEqual(t, fake.Get("calls")-before, allowed+2, "%s, with room for one tick", source.Info())
		require.EqualValues(t, page, p.Stats().PeakCommitted, "waiting beats growing")
	}
}

func TestIdleMemoryReturnsToTheDriverByItself(t *testing.T) {
	fake, config := newFake(t)
	d := newDevice(t, open(t, 0, config))
	for _, p := range []*pool.Pool{d.Memory, d.Pinned} {
		require.NoError(t, p.Configure(pool.Settings{IdleWindow: time.Millisecond}))
		require.NoError(t, p.Free(alloc(t, p, 40*mib)))
	}
	require.Eventually(t, func() bool { return fake.Get("device_bytes")+fake.Get("pinned_bytes") == 0 }, time.Minute, time.Millisecond)
}

func TestPinnedMemoryIsNotStaged(t *testing.T) {
	fake, config := newFake(t)
	gpu := open(t, 0, config)
	d := newDevice(t, gpu)
	host, device := alloc(t, d.Pinned, mib), alloc(t, d.Memory, mib)
	before, data := fake.Get("pinned_bytes"), vm.Bytes(uintptr(host), mib)
	copy(data, providertest.Noise(mib, 0))
	require.NoError(t, gpu.Memory().Write(device, data))
	clear(data)
	require.NoError(t, gpu.Memory().Read(data, device))
	providertest.RequireSameBytes(t, providertest.Noise(mib, 0), data)
	require.Equal(t, before, fake.Get("pinned_bytes"))
	require.NoError(t, d.Pinned.Free(host))
	require.NoError(t, d.Memory.Free(device))
}
