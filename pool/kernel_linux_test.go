package pool_test

import (
	"bytes"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/internal/tool/testenv/sandbox"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/host"
)

// These tests ask the real kernel what the pool costs.

// status returns a size from /proc/self/status.
func status(t *testing.T, field string) uint64 {
	text, err := os.ReadFile("/proc/self/status")
	require.NoError(t, err)
	kib, err := strconv.ParseUint(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(text)[1]), 10, 64)
	require.NoError(t, err)
	return kib << 10
}

func mappings(t *testing.T) int {
	text, err := os.ReadFile("/proc/self/maps")
	require.NoError(t, err)
	return bytes.Count(text, []byte("\n"))
}

// grow replaces a block with ever larger ones, none of which fits the hole of
// the last. Two of up to 48 MiB are live at once.
func grow(t *testing.T, p *pool.Pool) {
	var last provider.Addr
	for size := uint64(8 * mib); size <= 48*mib; size += 5 * mib {
		addr, _ := block(t, p, size)
		require.NoError(t, p.Provider().Fill(addr, size, 1))
		require.NoError(t, p.Free(last))
		last = addr
	}
	require.NoError(t, p.Free(last))
}

func TestKernelMovesPagesAndTakesThemBack(t *testing.T) {
	p := newPool(t, host.New(), pool.Settings{IdleWindow: time.Hour})
	resident, maps := status(t, "RssAnon"), mappings(t)
	grow(t, p)

	stats := p.Stats()
	require.Positive(t, stats.PagesMoved)
	require.LessOrEqual(t, stats.PeakCommitted, stats.Peak+4*provider.PageSize)
	require.InDelta(t, resident+stats.Committed, status(t, "RssAnon"), 16*mib)

	require.Equal(t, stats.Committed, p.Trim())
	require.Less(t, status(t, "RssAnon"), resident+16*mib)
	require.Less(t, mappings(t), maps+16)
}

func TestKernelChargesLittleForATinyPool(t *testing.T) {
	p := newPool(t, host.New(), pool.Settings{})
	addr, data := block(t, p, 100)
	data[0] = 1
	pages := make([]byte, provider.PageSize/os.Getpagesize())
	_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(addr), provider.PageSize, uintptr(unsafe.Pointer(&pages[0])))
	require.Zero(t, errno)
	require.Equal(t, 1, bytes.Count(pages, []byte{1}))
}

func TestKernelRefusesWhatItCouldNeverBack(t *testing.T) {
	if mode, _ := os.ReadFile("/proc/sys/vm/overcommit_memory"); string(mode) == "1\n" {
		t.Skip("this kernel is set to promise any size")
	}
	p := newPool(t, host.New(), pool.Settings{})
	before := status(t, "VmSize")
	_, err := p.Alloc(pool.MaxSize)
	require.ErrorIs(t, err, provider.ErrOutOfMemory)
	require.Less(t, status(t, "VmSize"), before+1<<30)
	grow(t, p)
}

// RLIMIT_DATA rations writable mappings just as strict overcommit does.
func TestKernelRationing(t *testing.T) {
	for field, resource := range map[string]int{"VmSize": unix.RLIMIT_AS, "VmData": unix.RLIMIT_DATA} {
		t.Run(field, func(t *testing.T) {
			// Each arena of malloc takes 64 MiB of addresses.
			if !testenv.Subprocess(t, "MALLOC_ARENA_MAX=1") {
				return
			}
			if status(t, field) > 1<<40 {
				t.Skip("a sanitiser has reserved more than a limit could leave room for")
			}
			limit := status(t, field) + 320*mib
			require.NoError(t, unix.Setrlimit(resource, &unix.Rlimit{Cur: limit, Max: limit}))
			p := newPool(t, host.New(), pool.Settings{})

			block(t, p, 1)
			_, err := p.Alloc(1 << 30)
			require.ErrorIs(t, err, provider.ErrOutOfMemory)
			// Together these are far more than the limit.
			for size := uint64(100 * mib); size <= 150*mib; size += 10 * mib {
				addr, data := block(t, p, size)
				data[size-1] = 1
				require.NoError(t, p.Free(addr))
			}
		})
	}
}

func TestKernelRefusingMoves(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	require.NoError(t, sandbox.RefuseMremap())
	p := newPool(t, host.New(), pool.Settings{})
	grow(t, p)
	require.Zero(t, p.Stats().PagesMoved)
	p.Trim()
	require.Zero(t, p.Stats().Committed)
}
