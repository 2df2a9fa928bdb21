// Package providertest checks a provider against the contract, and supplies a
// strict device in pure Go on which to test the code above it.
//
// Invariant: the suite asks only what package provider promises, and keeps every
// promise made to a provider, so it runs unchanged on real hardware.
//
// A device's tests should call tensortest.Run, which runs this suite and then
// checks a pool and tensors over the provider.
package providertest

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/provider"
)

// Run checks a provider, and each optional interface that it implements. Every
// subtest calls open, which may return the same provider each time.
func Run(t *testing.T, open func(*testing.T) provider.Provider) {
	for _, check := range []struct {
		name string
		run  func(*testing.T, provider.Provider)
	}{
		{"blocks obey the layout", testLayout},
		{"exhaustion is out of memory", testExhaustion},
		{"operations keep to their range and order", testOperations},
		{"callers may be concurrent", testConcurrency},
		{"the host reaches accessible memory", testHostAccess},
		{"pages", testPages},
		{"page moves", testPageMoves},
		{"strided copies", testStrided},
	} {
		t.Run(check.name, func(t *testing.T) { check.run(t, open(t)) })
	}
}

// Noise returns bytes that look random, and depend only on the seed.
func Noise(size int, seed byte) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(b) // it cannot fail
	return b
}

// RequireSameBytes is require.Equal for slices too long to print.
func RequireSameBytes(t require.TestingT, want, got []byte) {
	require.Len(t, got, len(want))
	if bytes.Equal(want, got) {
		return
	}
	for i := range want {
		require.Equal(t, want[i], got[i], "byte %d of %d", i, len(want))
	}
}

// block returns memory that holds contents, until the test ends.
func block(t *testing.T, p provider.Provider, contents []byte) provider.Addr {
	t.Helper()
	size := uint64(len(contents))
	addr, err := p.Alloc(size)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, p.Free(addr, size)) })
	require.NoError(t, p.Write(addr, contents))
	return addr
}

func requireHolds(t *testing.T, p provider.Provider, addr provider.Addr, want []byte) {
	t.Helper()
	got := make([]byte, len(want))
	require.NoError(t, p.Read(got, addr))
	RequireSameBytes(t, want, got)
}

func testLayout(t *testing.T, p provider.Provider) {
	layout := p.Layout()
	require.GreaterOrEqual(t, layout.Align, uint64(16))
	require.Zero(t, layout.Align&(layout.Align-1), "Align must be a power of two")

	sizes := []int{1, 15, 256, 4096, 4097, provider.PageSize, provider.PageSize + 1}
	addrs := make([]provider.Addr, len(sizes))
	for i, size := range sizes {
		addrs[i] = block(t, p, Noise(size, byte(i)))
		require.NotZero(t, addrs[i])
		require.Zero(t, uint64(addrs[i])%layout.Align, "a block of %d bytes", size)
		if layout.Pad > 0 {
			require.NoError(t, p.Read(make([]byte, layout.Pad), addrs[i]+provider.Addr(size)))
		}
	}
	for i, size := range sizes { // no block has trodden on another
		requireHolds(t, p, addrs[i], Noise(size, byte(i)))
	}
}

func testExhaustion(t *testing.T, p provider.Provider) {
	for _, size := range []uint64{1 << 60, 1<<64 - 1} {
		_, err := p.Alloc(size)
		require.ErrorIs(t, err, provider.ErrOutOfMemory, "%d bytes", size)
		require.NotErrorIs(t, err, provider.ErrUnsupported)
	}
	requireHolds(t, p, block(t, p, Noise(64, 0)), Noise(64, 0))
}

// testOperations queues many operations before it looks at their result.
func testOperations(t *testing.T, p provider.Provider) {
	const size = 1<<20 + 3
	random := rand.New(rand.NewPCG(1, 2))
	model := [2][]byte{Noise(size, 0), Noise(size, 1)}
	addrs := [2]provider.Addr{block(t, p, model[0]), block(t, p, model[1])}
	for step := range 400 {
		n := 1 + random.IntN(1<<random.IntN(19))
		i, to := random.IntN(2), random.IntN(size-n+1)
		dst, want := addrs[i]+provider.Addr(to), model[i][to:to+n]
		switch random.IntN(4) {
		case 0:
			data := Noise(n, byte(step))
			copy(want, data)
			require.NoError(t, p.Write(dst, data))
			clear(data) // Write is done with it
		case 1:
			value := byte(step * random.IntN(2))
			copy(want, bytes.Repeat([]byte{value}, n))
			require.NoError(t, p.Fill(dst, uint64(n), value))
		case 2:
			if j, from := random.IntN(2), random.IntN(size-n+1); i != j || to+n <= from || from+n <= to {
				copy(want, model[j][from:])
				require.NoError(t, p.Copy(dst, addrs[j]+provider.Addr(from), uint64(n)))
			}
		default:
			requireHolds(t, p, dst, want)
		}
	}
	require.NoError(t, p.Synchronize())
	requireHolds(t, p, addrs[0], model[0])
	requireHolds(t, p, addrs[1], model[1])
}

func testConcurrency(t *testing.T, p provider.Provider) {
	const size = 5000
	var all sync.WaitGroup
	for worker := range 8 {
		all.Go(func() {
			want, got := Noise(size, byte(worker)), make([]byte, size)
			for range 20 {
				addr, err := p.Alloc(2 * size)
				if !assert.NoError(t, err) {
					return
				}
				assert.NoError(t, p.Write(addr, want))
				assert.NoError(t, p.Copy(addr+size, addr, size))
				assert.NoError(t, p.Read(got, addr+size))
				assert.True(t, slices.Equal(want, got))
				assert.NoError(t, p.Fill(addr, size, 1))
				assert.NoError(t, p.Free(addr, 2*size)) // with the fill still queued
			}
		})
	}
	all.Wait()
	require.NoError(t, p.Synchronize())
}

func testHostAccess(t *testing.T, p provider.Provider) {
	if !p.Info().HostAccessible() {
		t.Skipf("the host cannot reach %s", p.Info())
	}
	const size = 1000
	addr := block(t, p, Noise(size, 0))
	require.NoError(t, p.Synchronize())
	direct := vm.Bytes(uintptr(addr), size)
	RequireSameBytes(t, Noise(size, 0), direct)
	copy(direct, Noise(size, 1))
	requireHolds(t, p, addr, Noise(size, 1))
}
