package metal

import (
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/vm"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/tensor"
	"github.com/ortshim/go-ortshim/tensor/tensortest"
)

// A standIn takes the place of Metal. It fails the test where Metal would abort,
// and if a buffer is never released.
type standIn struct {
	t    *testing.T
	full bool
	skew provider.Addr

	mu      sync.Mutex
	buffers map[Buffer]mapping
	last    Buffer
}

type mapping struct{ addr, length uintptr }

func newStandIn(t *testing.T) (*Provider, *standIn) {
	s := &standIn{t: t, buffers: map[Buffer]mapping{}}
	t.Cleanup(func() { assert.Empty(t, s.buffers, "buffers were never released") })
	return &Provider{device: s}, s
}

func (*standIn) id() uintptr { return 1 }

func (*standIn) maxBufferLength() uint64 { return 256 << 20 }

func (s *standIn) newSharedBuffer(length uint64) Buffer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !assert.True(s.t, length > 0 && length <= s.maxBufferLength(), "a length of %d", length) || s.full {
		return 0
	}
	addr, errno := vm.Map(uintptr(length))
	assert.Zero(s.t, errno)
	s.last++
	s.buffers[s.last] = mapping{addr, uintptr(length)}
	return s.last
}

func (s *standIn) contents(b Buffer) provider.Addr {
	s.mu.Lock()
	defer s.mu.Unlock()
	assert.Contains(s.t, s.buffers, b)
	return provider.Addr(s.buffers[b].addr) + s.skew
}

func (s *standIn) release(b Buffer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if assert.Contains(s.t, s.buffers, b) {
		assert.Zero(s.t, vm.Unmap(s.buffers[b].addr, s.buffers[b].length))
		delete(s.buffers, b)
	}
}

func TestConformance(t *testing.T) {
	tensortest.Run(t, func(t *testing.T) provider.Provider {
		p, _ := newStandIn(t)
		return p
	})
}

func TestLocate(t *testing.T) {
	p, _ := newStandIn(t)
	checkLocate(t, p)
}

// checkLocate looks at a view's elements as a GPU would: by buffer and offset.
func checkLocate(t *testing.T, p *Provider) {
	require.NotZero(t, p.Device())
	device := tensortest.NewDevice(t, p)
	for _, rows := range []int{2, 3, 1 << 20} {
		x, err := device.Zeros(dtype.Uint8, rows, 4)
		require.NoError(t, err)
		defer x.Close()
		row, err := x.Slice(0, 1, 2)
		require.NoError(t, err)
		defer row.Close()
		lease, err := row.Lease()
		require.NoError(t, err)
		defer lease.Release()

		buffer, offset, err := p.Locate(lease.Addr())
		require.NoError(t, err)
		copy(vm.Bytes(uintptr(p.device.contents(buffer))+uintptr(offset), 4), "abcd")
		data, err := tensor.Data[byte](x)
		require.NoError(t, err)
		require.Equal(t, "\x00\x00\x00\x00abcd", string(data[:8]))
	}
	_, _, err := p.Locate(64)
	require.ErrorContains(t, err, "not in a Metal buffer")
}

func TestRefusals(t *testing.T) {
	p, metal := newStandIn(t)
	_, err := p.Alloc(metal.maxBufferLength())
	require.ErrorIs(t, err, provider.ErrOutOfMemory, "the padding does not fit")
	require.ErrorContains(t, p.Free(64, 1), "not a whole Metal buffer")

	metal.skew = 16
	_, err = p.Alloc(1)
	require.ErrorIs(t, err, provider.ErrUnsupported)

	metal.full = true
	_, err = p.Alloc(1)
	require.ErrorIs(t, err, provider.ErrOutOfMemory)
}

func TestOpenElsewhere(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("TestHardware covers macOS")
	}
	_, err := Open()
	require.ErrorIs(t, err, provider.ErrUnsupported)
	require.ErrorContains(t, err, "needs macOS")
}
