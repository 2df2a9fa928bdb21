package vm

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// MapScratchFile is [Map] for memory that the kernel can reclaim: it lies in a file
// with no name, in the first of the folders for temporary files that is on a disk.
func MapScratchFile(size uintptr) (addr uintptr, err error) {
	cache, _ := os.UserCacheDir()
	for _, folder := range []string{os.TempDir(), "/var/tmp", cache} {
		addr, failure := mapFileIn(folder, size)
		if failure == nil {
			return addr, nil
		}
		err = errors.Join(err, fmt.Errorf("%q: %v", folder, failure)) //nolint:errorlint // it must not match ErrUnsupported
	}
	return 0, err
}

func mapFileIn(folder string, size uintptr) (uintptr, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(folder, &fs); err != nil {
		return 0, err
	}
	if fs.Type == unix.TMPFS_MAGIC || fs.Type == unix.RAMFS_MAGIC {
		return 0, errors.New("it is in memory")
	}
	if uint64(size)/uint64(max(fs.Bsize, 1)) > fs.Bavail/2 { // others need the disk too
		return 0, unix.ENOSPC
	}
	file, err := os.CreateTemp(folder, "ortshim-scratch-")
	if err != nil {
		return 0, err
	}
	defer file.Close()
	// The blocks are taken now, since a write to a full disk through a mapping is a crash.
	if err := errors.Join(os.Remove(file.Name()), unix.Fallocate(int(file.Fd()), 0, 0, int64(size))); err != nil {
		return 0, err
	}
	mapped, err := unix.MmapPtr(int(file.Fd()), 0, nil, size, readWrite, unix.MAP_SHARED)
	return uintptr(mapped), err
}
