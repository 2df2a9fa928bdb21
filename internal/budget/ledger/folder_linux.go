package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Folder returns where the user's ledgers are.
func Folder() string { return fmt.Sprintf("/dev/shm/ortshim-%d", os.Geteuid()) }

func makePrivate(folder string) error {
	if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(folder)
	if err == nil && (!info.IsDir() || info.Mode().Perm()&0o077 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid()) {
		err = fmt.Errorf("%s is not a folder that only this user can reach", folder)
	}
	return err
}

// swept has the folders that need no sweep. Closing any descriptor of a file drops the
// process's locks on it, so a sweep must come before the first seat is taken.
var swept sync.Map

// sweep removes the ledgers that nobody has used for a minute. A process that loses
// a race with this finds that its ledger is not intact, and opens another.
func sweep(folder string) {
	if _, done := swept.LoadOrStore(folder, true); done {
		return
	}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() || time.Since(info.ModTime()) < time.Minute || inUse(filepath.Join(folder, entry.Name())) {
			continue
		}
		for _, part := range entries {
			if name, _, _ := strings.Cut(part.Name(), "."); name == entry.Name() {
				_ = os.Remove(filepath.Join(folder, part.Name()))
			}
		}
	}
}

func inUse(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, held := lockIn(int(file.Fd()), 0, 0)
	return held
}
