package tensortest

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/providertest"
	"github.com/ortshim/go-ortshim/tensor"
)

// testPool checks that live blocks keep their contents while pages or slabs are
// taken, moved and returned around them.
func testPool(t *testing.T, memory *pool.Pool) {
	type block struct {
		addr provider.Addr
		size int
		mark byte
	}
	var live []block
	p, random := memory.Provider(), rand.New(rand.NewPCG(1, 2))
	free := func(i int) {
		b := live[i]
		got := make([]byte, b.size+int(p.Layout().Pad))
		require.NoError(t, p.Read(got, b.addr))
		require.Equal(t, b.size, bytes.Count(got[:b.size], []byte{b.mark}), "bytes that kept their value")
		require.NoError(t, memory.Free(b.addr))
		live = slices.Delete(live, i, i+1)
	}
	for step := range 250 {
		b := block{size: 1 + random.IntN(1<<(8+random.IntN(16))), mark: byte(step)}
		var err error
		b.addr, err = memory.Alloc(uint64(b.size))
		require.NoError(t, err)
		require.Zero(t, uint64(b.addr)%p.Layout().Align)
		require.NoError(t, p.Fill(b.addr, uint64(b.size), b.mark))
		if live = append(live, b); len(live) > 12 {
			free(random.IntN(len(live)))
		}
		if step%50 == 0 {
			memory.Trim()
		}
	}
	for len(live) > 0 {
		free(0)
	}
	memory.Trim()
	assert.Zero(t, memory.Stats().Committed)
}

func testBuffers(t *testing.T, d tensor.Device) {
	for _, kind := range []tensor.Kind{tensor.DeviceSystem, tensor.DevicePool} {
		t.Run(kind.String(), rapid.MakeCheck(func(t *rapid.T) {
			size := rapid.IntRange(0, 300).Draw(t, "size")
			b, err := d.Alloc(tensor.Request{Size: size, Kinds: []tensor.Kind{kind}})
			require.NoError(t, err)
			defer func() { require.NoError(t, b.Close()) }()
			require.Equal(t, []any{kind, d.Info(), size}, []any{b.Kind(), b.Info(), b.Size()})
			t.Repeat(bufferActions(b, make([]byte, size))) // zeroed, whatever the last round left
		}))
	}
}

// bufferActions change b and its model alike.
func bufferActions(b *tensor.Buffer, model []byte) map[string]func(*rapid.T) {
	span := func(t *rapid.T) (offset int, part []byte) {
		offset = rapid.IntRange(0, len(model)).Draw(t, "offset")
		return offset, model[offset:][:rapid.IntRange(0, len(model)-offset).Draw(t, "size")]
	}
	return map[string]func(*rapid.T){
		"write": func(t *rapid.T) {
			offset, part := span(t)
			copy(part, providertest.Noise(len(part), rapid.Byte().Draw(t, "seed")))
			require.NoError(t, tensor.Write(b, offset, part))
		},
		"read": func(t *rapid.T) {
			offset, part := span(t)
			got := make([]byte, len(part))
			require.NoError(t, tensor.Read(b, offset, got))
			require.Equal(t, part, got)
		},
		"fill": func(t *rapid.T) {
			offset, part := span(t)
			value := rapid.SampledFrom([]uint16{0, 0x0707, 0x0102}).Draw(t, "value")
			copy(part, bytes.Repeat([]byte{byte(value), byte(value >> 8)}, len(part)/2))
			require.NoError(t, tensor.Fill(b, offset, len(part)/2, value))
		},
		"copy": func(t *rapid.T) {
			offset, part := span(t)
			from := rapid.IntRange(0, len(model)-len(part)).Draw(t, "from")
			copy(part, model[from:])
			require.NoError(t, b.CopyFrom(offset, b, from, len(part)))
		},
		"": func(t *rapid.T) {
			got, err := tensor.ReadAll[byte](b)
			require.NoError(t, err)
			require.Equal(t, model, got)
		},
	}
}

// testTensors takes every type to the device and back.
func testTensors(t *testing.T, d tensor.Device) {
	for _, typ := range dtype.Types() {
		for _, shape := range [][]int{{}, {0}, {3, 0, 2}, {7}, {2, 3, 4}} {
			zeros, err := d.Zeros(typ, shape...)
			require.NoError(t, err)
			want := make([]byte, zeros.Size())
			requireOnHost(t, zeros, want)

			copy(want, providertest.Noise(len(want), byte(typ)))
			if used := zeros.Len() * typ.Bits() % 8; used > 0 {
				want[len(want)-1] &= 1<<used - 1
			}
			source, err := tensor.CPU.Uninitialized(typ, shape...)
			require.NoError(t, err)
			direct, err := source.Bytes()
			require.NoError(t, err)
			copy(direct, want)
			there, err := source.To(d)
			require.NoError(t, err)
			require.NoError(t, there.Synchronize())
			require.Equal(t, []any{typ, shape, d.Info()}, []any{there.Type(), there.Shape(), there.Info()})
			requireOnHost(t, there, want)

			if direct, err = there.Bytes(); d.Info().HostAccessible() {
				require.NoError(t, err)
				providertest.RequireSameBytes(t, want, direct)
			} else {
				require.ErrorIs(t, err, tensor.ErrNotHostAccessible)
				require.ErrorContains(t, err, d.String())
			}
			require.NoError(t, tensor.Set{"zeros": zeros, "source": source, "there": there}.Close())
		}
	}
}

func requireOnHost(t *testing.T, x *tensor.Tensor, want []byte) {
	t.Helper()
	back, err := x.To(tensor.CPU)
	require.NoError(t, err)
	got, err := back.Bytes()
	require.NoError(t, err)
	providertest.RequireSameBytes(t, want, got)
	require.NoError(t, back.Close())
}
