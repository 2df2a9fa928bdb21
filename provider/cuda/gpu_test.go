//go:build linux

package cuda_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/cuda"
	"github.com/ortshim/go-ortshim/provider/cuda/cudatest"
	"github.com/ortshim/go-ortshim/provider/providertest"
	"github.com/ortshim/go-ortshim/tensor"
	"github.com/ortshim/go-ortshim/tensor/tensortest"
)

// The tests named TestGPU… ask nothing of the fake, so they also run on hardware.

const (
	mib  = 1 << 20
	page = provider.PageSize
)

// newFake returns a fake that must hold nothing when the test ends.
func newFake(t *testing.T) (*cudatest.Fake, cuda.Config) {
	fake := cudatest.New(t)
	t.Cleanup(func() { assert.Zero(t, fake.Get("objects"), "the driver's objects were leaked") })
	return fake, cuda.Config{Library: fake.Library}
}

func anyDriver(t *testing.T) cuda.Config {
	if cudatest.Hardware() {
		return cuda.Config{}
	}
	_, config := newFake(t)
	return config
}

func open(t *testing.T, ordinal int, config cuda.Config) *cuda.GPU {
	t.Helper()
	gpu, err := cuda.Open(ordinal, config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, gpu.Close()) })
	return gpu
}

func newDevice(t *testing.T, gpu *cuda.GPU) tensor.Device {
	return tensor.Device{Memory: tensortest.NewDevice(t, gpu.Memory()).Memory, Pinned: tensortest.NewDevice(t, gpu.Pinned()).Memory}
}

func alloc(t *testing.T, p *pool.Pool, size uint64) provider.Addr {
	t.Helper()
	addr, err := p.Alloc(size)
	require.NoError(t, err)
	return addr
}

func requireHolds(t *testing.T, p provider.Provider, addr provider.Addr, want []byte) {
	t.Helper()
	got := make([]byte, len(want))
	require.NoError(t, p.Read(got, addr))
	providertest.RequireSameBytes(t, want, got)
}

func TestGPUConformance(t *testing.T) {
	for name, tc := range map[string]struct {
		config cuda.Config
		memory func(*cuda.GPU) provider.Provider
	}{
		"pages":  {cuda.Config{MovePages: true}, (*cuda.GPU).Memory},
		"slabs":  {cuda.Config{Slabs: true}, (*cuda.GPU).Memory},
		"pinned": {cuda.Config{}, (*cuda.GPU).Pinned},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tc.config.Library = anyDriver(t).Library
			names, err := cuda.List(tc.config)
			require.NoError(t, err)
			opened := 0
			tensortest.Run(t, func(t *testing.T) provider.Provider {
				opened++ // so copies between devices cross GPUs, if there are two
				return tc.memory(open(t, opened%len(names), tc.config))
			})
		})
	}
}

func TestGPUTransfersLongerThanTheStagingRing(t *testing.T) {
	gpu := open(t, 0, anyDriver(t))
	d, want := newDevice(t, gpu), providertest.Noise(21*mib+5, 0)
	addr := alloc(t, d.Memory, uint64(len(want)))
	require.NoError(t, gpu.Memory().Write(addr, want))
	requireHolds(t, gpu.Memory(), addr, want)
	require.NoError(t, d.Memory.Free(addr))
}

// Scenario: a model goes idle after a large batch, and is trimmed.
func TestGPUShowsTrimmedMemoryAsFree(t *testing.T) {
	gpu := open(t, 0, anyDriver(t))
	memory := newDevice(t, gpu).Memory
	available := func() uint64 {
		free, _, err := gpu.Available()
		require.NoError(t, err)
		return free
	}
	weights, err := memory.Reserve(mib)
	require.NoError(t, err)
	require.NoError(t, gpu.Memory().Write(weights, providertest.Noise(mib, 0)))
	batch := alloc(t, memory, 128*mib)
	require.NoError(t, gpu.Memory().Fill(batch, 128*mib, 1))
	require.NoError(t, memory.Free(batch))

	before := available()
	require.EqualValues(t, 128*mib, memory.Trim())
	require.GreaterOrEqual(t, available(), before+128*mib)
	requireHolds(t, gpu.Memory(), weights, providertest.Noise(mib, 0))
	require.NoError(t, memory.Free(weights))
}
