// Package tensortest is the whole conformance suite for a device: the contract
// checks of package providertest, then a pool, buffers and tensors over the
// provider.
//
// Invariant: every result is compared with a plain loop over host bytes that
// shares no code with the copy under test.
package tensortest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/providertest"
	"github.com/ortshim/go-ortshim/tensor"
)

// Run checks a provider and everything built on it. It calls open whenever it
// needs a provider, twice to copy between two devices; open may return the same
// one each time.
func Run(t *testing.T, open func(*testing.T) provider.Provider) {
	t.Run("provider", func(t *testing.T) { providertest.Run(t, open) })
	t.Run("pool", func(t *testing.T) { testPool(t, NewDevice(t, open(t)).Memory) })
	t.Run("buffers", func(t *testing.T) { testBuffers(t, NewDevice(t, open(t))) })
	t.Run("tensors", func(t *testing.T) { testTensors(t, NewDevice(t, open(t))) })
	t.Run("copies", func(t *testing.T) { testCopies(t, NewDevice(t, open(t)), NewDevice(t, open(t))) })
}

// NewDevice returns a device over a new pool of p's memory. The test fails if
// any of it is still in use at the end.
func NewDevice(t testing.TB, p provider.Provider) tensor.Device {
	t.Helper()
	memory, err := pool.New(p)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, memory.Close())
		stats := memory.Stats()
		assert.Zero(t, stats.InUse, "bytes in use on %s", p.Info())
		assert.Zero(t, stats.Committed, "bytes held on %s", p.Info())
		assert.Zero(t, stats.BadFrees)
	})
	return tensor.Device{Memory: memory}
}
