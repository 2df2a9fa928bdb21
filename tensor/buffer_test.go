package tensor_test

import (
	"errors"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/providertest"
	"github.com/ortshim/go-ortshim/tensor"
	"github.com/ortshim/go-ortshim/tensor/tensortest"
)

func TestEachKindComesFromItsSource(t *testing.T) {
	d, _ := newDevice(t, providertest.Config{ID: 1})
	d.Pinned = tensortest.NewDevice(t, pinned()).Memory
	for kind, want := range map[tensor.Kind]struct {
		info           string
		pinned, device bool // whether each pool is drawn on
	}{
		tensor.HostSystem:   {info: "cpu"},
		tensor.PinnedSystem: {info: "cudapinned:0"},
		tensor.DeviceSystem: {info: "cuda:1"},
		tensor.PinnedPool:   {info: "cudapinned:0", pinned: true},
		tensor.DevicePool:   {info: "cuda:1", device: true},
	} {
		t.Run(kind.String(), func(t *testing.T) {
			b := own[*tensor.Buffer](t)(d.Alloc(tensor.Request{Size: 100, Kinds: []tensor.Kind{kind}, Name: "scores"}))
			assert.Equal(t, []any{kind, want.info, 100, "scores"}, []any{b.Kind(), b.Info().String(), b.Size(), b.Name()})
			assert.Equal(t, want.pinned, d.Pinned.Stats().InUse > 0)
			assert.Equal(t, want.device, d.Memory.Stats().InUse > 0)
			got, err := tensor.ReadAll[byte](b)
			require.NoError(t, err)
			assert.Equal(t, make([]byte, 100), got)
		})
	}
}

func TestAllocFallsBackInOrder(t *testing.T) {
	d, _ := newDevice(t, providertest.Config{Capacity: 2 << 20})
	request := tensor.Request{
		Size: 3 << 20, Name: "logits",
		Kinds: []tensor.Kind{tensor.DevicePool, tensor.PinnedPool, tensor.DeviceSystem},
	}
	_, err := d.Alloc(request)
	require.ErrorIs(t, err, provider.ErrOutOfMemory)
	require.ErrorIs(t, err, provider.ErrUnsupported)
	assert.Regexp(t, `^allocate 3145728 bytes for "logits" on cuda:0: device pool: .*out of memory.*; `+
		`then pinned pool: unsupported operation; then device: .*out of memory$`, err.Error())

	request.Kinds = append(request.Kinds, tensor.HostSystem, tensor.DevicePool)
	assert.Equal(t, tensor.HostSystem, own[*tensor.Buffer](t)(d.Alloc(request)).Kind())

	only := func(kind tensor.Kind, size int) error {
		return failure(d.Alloc(tensor.Request{Size: size, Kinds: []tensor.Kind{kind}}))
	}
	assert.NotErrorIs(t, only(tensor.DevicePool, math.MaxInt), provider.ErrUnsupported)
	assert.NotErrorIs(t, only(tensor.PinnedSystem, 1), provider.ErrOutOfMemory)
	assert.ErrorIs(t, only(tensor.HostSystem, math.MaxInt), provider.ErrOutOfMemory)
	assert.ErrorIs(t, only(tensor.Borrowed, 1), provider.ErrUnsupported)
	assert.ErrorContains(t, only(99, 1), "Kind(99): unsupported")
	assert.ErrorIs(t, only(tensor.DevicePool, -1), tensor.ErrRange)
	assert.ErrorContains(t, failure(d.Alloc(tensor.Request{Size: 1})), "no kind")
}

func TestFailedZeroingGivesTheMemoryBack(t *testing.T) {
	d, fake := newDevice(t, providertest.Config{})
	lost := errors.New("lost")
	fake.Fail(2, lost)
	_, err := d.Alloc(tensor.Request{Size: 10, Kinds: []tensor.Kind{tensor.DeviceSystem}})
	assert.ErrorIs(t, err, lost) // and the device reports no leak
}

func TestBorrowNeverFrees(t *testing.T) {
	d, _ := newDevice(t, providertest.Config{})
	addr, err := d.Memory.Alloc(8)
	require.NoError(t, err)
	b := own[*tensor.Buffer](t)(tensor.Borrow(tensor.Foreign{Device: d, Addr: addr, Size: 8}))
	assert.Equal(t, tensor.Borrowed, b.Kind())
	require.NoError(t, tensor.Write(b, 0, []uint16{0x0101, 0x0202}))
	require.NoError(t, b.Close())

	got := make([]byte, 4)
	require.NoError(t, d.Memory.Provider().Read(got, addr))
	assert.Equal(t, []byte{1, 1, 2, 2}, got)
	assert.NoError(t, d.Memory.Free(addr))

	for _, bad := range []tensor.Foreign{{Addr: 64, Size: -1}, {Size: 1}, {Addr: ^provider.Addr(0), Size: 2}} {
		assert.ErrorIs(t, failure(tensor.Borrow(bad)), tensor.ErrRange)
		assert.ErrorIs(t, failure(tensor.FromForeign(bad, dtype.Uint8, 0)), tensor.ErrRange)
	}
}

func TestBufferChecksRangesFirst(t *testing.T) {
	data := []byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
	b, other := tensor.BorrowSlice(data), tensor.BorrowSlice(make([]byte, 100))
	for name, err := range map[string]error{
		"read past the end":   tensor.Read(b, 7, make([]int32, 1)),
		"write past the end":  tensor.Write(b, 4, make([]float64, 1)),
		"negative offset":     tensor.Write(b, -1, []byte{0}),
		"overflowing offset":  tensor.Write(b, math.MaxInt, []byte{0, 0}),
		"nothing, too far":    tensor.Write(b, 11, []byte{}),
		"fill past the end":   tensor.Fill(b, 0, 3, int32(0)),
		"negative count":      tensor.Fill(b, 0, -1, false),
		"count wraps to zero": tensor.Fill(b, 0, 1<<62, int32(0)),
		"copy too much in":    b.CopyFrom(0, other, 0, 11),
		"copy too much out":   b.CopyFrom(0, other, 95, 6),
		"negative size":       b.CopyFrom(0, other, 0, -1),
	} {
		assert.ErrorIs(t, err, tensor.ErrRange, name)
	}
	assert.Equal(t, []byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, data)
	assert.ErrorIs(t, failure(tensor.ReadAll[int32](b)), tensor.ErrAlignment)

	named := own[*tensor.Buffer](t)(tensor.CPU.Alloc(tensor.Request{Size: 10, Kinds: []tensor.Kind{tensor.DevicePool}, Name: "bias"}))
	assert.EqualError(t, tensor.Write(named, 4, make([]float32, 2)),
		`write buffer "bias" (10 B on cpu): out of range: asked for 8 bytes at 4, where 6 of 10 fit`)
}

func TestDefaultDeviceIsSetOnce(t *testing.T) {
	t.Cleanup(tensor.ForgetDefault)
	require.ErrorIs(t, failure(tensor.Default()), tensor.ErrNoDefault)
	d, _ := newDevice(t, providertest.Config{})
	require.NoError(t, tensor.SetDefault(d))
	require.ErrorIs(t, tensor.SetDefault(tensor.CPU), tensor.ErrDefaultSet)
	got, err := tensor.Default()
	require.NoError(t, err)
	assert.Equal(t, d, got)
}
