package install

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ortshim/go-ortshim/internal/sys/ortlib"
)

const (
	stagePrefix = ".stage-"
	// abandonedAfter is the age at which a staging folder is taken to belong to
	// an install that was killed.
	abandonedAfter = 24 * time.Hour
)

// publish moves the files that fill leaves in a staging folder into a build.
func publish(cache ortlib.Cache, build string, fill func(stage string) error) error {
	return withStage(cache, func(stage string) error {
		if err := fill(stage); err != nil {
			return err
		}
		dir := filepath.Dir(cache.Library(build))
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		for _, name := range buildFiles(cache) {
			staged := filepath.Join(stage, name)
			if _, err := os.Stat(staged); errors.Is(err, fs.ErrNotExist) {
				continue
			}
			// Windows refuses to replace a twin that is already in use.
			if err := os.Rename(staged, filepath.Join(dir, name)); err != nil && !cache.Has(build) {
				return err
			}
		}
		return nil
	})
}

// setDefault writes nothing when build is the default already, so that a
// read-only cache will do.
func setDefault(cache ortlib.Cache, build string) error {
	if current, _ := cache.Default(); current == cache.Library(build) {
		return nil
	}
	return withStage(cache, func(stage string) error {
		staged := filepath.Join(stage, "default")
		if err := writeFile(staged, strings.NewReader(build+"\n"), 0o644); err != nil {
			return err
		}
		return os.Rename(staged, cache.DefaultFile())
	})
}

// withStage lends use a new folder inside the cache, from which a rename is
// atomic.
func withStage(cache ortlib.Cache, use func(stage string) error) error {
	if err := os.MkdirAll(cache.Dir, 0o755); err != nil {
		return fmt.Errorf("create the cache: %w", err)
	}
	sweep(cache)
	stage, err := os.MkdirTemp(cache.Dir, stagePrefix)
	if err != nil {
		return fmt.Errorf("write to the cache: %w", err)
	}
	defer os.RemoveAll(stage)
	return use(stage)
}

// sweep removes abandoned staging folders. What it cannot remove costs only
// disk space.
func sweep(cache ortlib.Cache) {
	entries, _ := os.ReadDir(cache.Dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && strings.HasPrefix(entry.Name(), stagePrefix) && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(filepath.Join(cache.Dir, entry.Name()))
		}
	}
}

// writeFile creates a file and syncs it, so that a rename cannot reach the disk
// before the contents do.
func writeFile(path string, contents io.Reader, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, contents)
	return errors.Join(err, file.Sync(), file.Close())
}
