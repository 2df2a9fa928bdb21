package vm

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestResident(t *testing.T) {
	const pages = 10_000 // more than one call covers
	page := uintptr(os.Getpagesize())
	addr, errno := Map(pages * page)
	require.Zero(t, errno)
	Advise(addr, pages*page, false)
	for _, i := range []uintptr{0, 1, 4095, 4096, pages - 1} {
		Bytes(addr+i*page, 1)[0] = 1
	}
	for name, tc := range map[string]struct{ from, size, pages uintptr }{
		"all":           {0, pages * page, 5},
		"nothing":       {0, 0, 0},
		"unwritten":     {2 * page, 4093 * page, 0},
		"across a seam": {page - 1, 2, 2},
		"the last byte": {pages*page - 1, 1, 1},
	} {
		bytes, errno := Resident(addr+tc.from, uint64(tc.size))
		require.Zero(t, errno, name)
		require.EqualValues(t, tc.pages*page, bytes, name)
	}
	require.Zero(t, Unmap(addr, pages*page))
	_, errno = Resident(addr, uint64(pages*page))
	require.Equal(t, unix.ENOMEM, errno)
}

func TestScratchFile(t *testing.T) {
	const size = 1 << 20
	folder := t.TempDir()
	var fs unix.Statfs_t
	require.NoError(t, unix.Statfs(folder, &fs))
	if fs.Type == unix.TMPFS_MAGIC {
		_, err := scratchFileIn(folder, size)
		require.ErrorContains(t, err, "in memory")
		return
	}
	t.Setenv("TMPDIR", folder)
	fd, err := ScratchFile(size)
	require.NoError(t, err)
	defer unix.Close(fd)
	var stat unix.Stat_t
	require.NoError(t, unix.Fstat(fd, &stat))
	require.GreaterOrEqual(t, stat.Blocks*512, int64(size), "its blocks are taken")
	name, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", fd))
	require.NoError(t, err)
	require.Regexp(t, `/ortshim-scratch-\d+ \(deleted\)`, name)

	_, err = scratchFileIn(folder, 1<<60)
	require.ErrorIs(t, err, unix.ENOSPC)
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	require.Empty(t, left)
}
