package pool_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/host"
)

// fenced is host memory with a device that can refuse to be waited for.
type fenced struct {
	provider.Provider
	broken atomic.Bool
}

func (f *fenced) Fence() error {
	if f.broken.Load() {
		return errors.New("the device is broken")
	}
	return nil
}

func TestABlockIsNotReusedWithoutAFence(t *testing.T) {
	source := &fenced{Provider: host.New()}
	source.broken.Store(true)
	p := newPool(t, source, pool.Settings{IdleWindow: time.Hour})
	seen := map[provider.Addr]bool{}
	for range 10 {
		addr, _ := block(t, p, mib-32)
		require.False(t, seen[addr])
		seen[addr] = true
		require.NoError(t, p.Free(addr))
		require.ErrorIs(t, p.Free(addr), pool.ErrBadFree)
	}
	require.Zero(t, p.Stats().InUse)
	require.Zero(t, p.Trim())

	source.broken.Store(false)
	require.EqualValues(t, 10*mib, p.Trim())
}
