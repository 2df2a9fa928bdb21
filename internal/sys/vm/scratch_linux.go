package vm

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// ScratchFile returns a descriptor, or -1, of a file whose pages the kernel can reclaim.
// It has no name, and is in the first of the folders for temporary files that is on a disk.
func ScratchFile(size uint64) (fd int, err error) {
	cache, _ := os.UserCacheDir()
	for _, folder := range []string{os.TempDir(), "/var/tmp", cache} {
		fd, failure := scratchFileIn(folder, size)
		if failure == nil {
			return fd, nil
		}
		err = errors.Join(err, fmt.Errorf("%q: %v", folder, failure)) //nolint:errorlint // it must not match ErrUnsupported
	}
	return -1, err
}

func scratchFileIn(folder string, size uint64) (int, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(folder, &fs); err != nil {
		return -1, err
	}
	if fs.Type == unix.TMPFS_MAGIC || fs.Type == unix.RAMFS_MAGIC {
		return -1, errors.New("it is in memory")
	}
	if size/uint64(max(fs.Bsize, 1)) > fs.Bavail/2 { // others need the disk too
		return -1, unix.ENOSPC
	}
	file, err := os.CreateTemp(folder, "ortshim-scratch-")
	if err != nil {
		return -1, err
	}
	defer file.Close()
	// The blocks are taken now, since a write to a full disk through a mapping is a crash.
	if err := errors.Join(os.Remove(file.Name()), unix.Fallocate(int(file.Fd()), 0, 0, int64(size))); err != nil {
		return -1, err
	}
	return unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
}
