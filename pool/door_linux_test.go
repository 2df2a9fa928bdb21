package pool_test

import (
	_ "embed"
	"io"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider/host"
)

//go:embed testdata/client.c
var clientSource string

func cClient(t *testing.T) (*pool.Pool, cclient.Client) {
	p := newPool(t, host.New(), pool.Settings{IdleWindow: 5 * time.Millisecond})
	client, err := cclient.Load(clientSource)
	require.NoError(t, err)
	entry := p.CEntry()
	client.Call("use", uintptr(entry.Call), uintptr(entry.Context), entry.Alloc, entry.Free)
	return p, client
}

// meanwhile repeats f until the test ends.
func meanwhile(t *testing.T, f func()) {
	var running sync.WaitGroup
	running.Go(func() {
		for t.Context().Err() == nil {
			f()
		}
	})
	t.Cleanup(running.Wait)
}

// The profiler's and the collector's signals land on threads that are inside
// the core, with no goroutine.
func TestCThreadsUnderTheRuntimesSignals(t *testing.T) {
	p, client := cClient(t)
	require.NoError(t, pprof.StartCPUProfile(io.Discard))
	defer pprof.StopCPUProfile()
	require.NoError(t, trace.Start(io.Discard))
	defer trace.Stop()
	meanwhile(t, runtime.GC)

	rounds := map[pool.Door]uint64{pool.Direct: 1_000_000, pool.Ordinary: 20_000}[p.Door()]
	require.Zero(t, client.Call("churn_threads", uintptr(rounds)))
	stats := p.Stats()
	require.Equal(t, [2]uint64{3 * rounds, 0}, [2]uint64{stats.Allocs, stats.InUse})
}

func TestForkedChildAllocatesAndReturnsIdleMemory(t *testing.T) {
	p, client := cClient(t)
	if p.Door() != pool.Direct {
		require.Zero(t, client.Call("refused_in_child", p.CEntry().Forked), "the ordinary door refuses, rather than hang")
		return
	}
	meanwhile(t, func() { assert.Zero(t, client.Call("churn_threads", 1000)) })
	for range 10 {
		require.Zero(t, client.Call("churn_in_child", 10_000))
	}
}
