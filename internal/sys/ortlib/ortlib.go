// Package ortlib knows where ONNX Runtime lives in the user's cache. It only
// reads; package install writes.
//
// Each platform has its own folder, since machines may share a home:
//
//	ortshim/onnxruntime/linux-amd64/
//		default                  the name of the build that Find returns
//		1.31.1/                  a build: the library and its licences
//		1.31.1-cuda/
//		archive-9f86d081884c7d65/
//
// Invariant: a build whose library exists is complete.
package ortlib

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// ErrNotInstalled reports that the cache lacks ONNX Runtime.
var ErrNotInstalled = errors.New("ONNX Runtime is not installed")

// Find returns the path of the library that `ortshim install` last made the
// default. It never downloads. Its errors wrap [ErrNotInstalled].
func Find() (path string, err error) {
	cache, err := UserCache()
	if err != nil {
		return "", notInstalled(err.Error())
	}
	return cache.Default()
}

// A Cache is a folder of ONNX Runtime builds for one platform.
type Cache struct {
	Dir      string
	OS, Arch string // as GOOS and GOARCH
}

// UserCache returns the user's cache for this platform. It may not exist yet.
func UserCache() (Cache, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return Cache{}, fmt.Errorf("locate the cache: %w", err)
	}
	dir = filepath.Join(dir, "ortshim", "onnxruntime", runtime.GOOS+"-"+runtime.GOARCH)
	return Cache{Dir: dir, OS: runtime.GOOS, Arch: runtime.GOARCH}, nil
}

// Default returns the path of the default build's library. Its errors wrap
// [ErrNotInstalled].
func (c Cache) Default() (path string, err error) {
	name, err := os.ReadFile(c.DefaultFile())
	if errors.Is(err, fs.ErrNotExist) {
		return "", notInstalled("no default build in " + c.Dir)
	} else if err != nil {
		return "", notInstalled(err.Error())
	}
	build := strings.TrimSpace(string(name))
	if !filepath.IsLocal(build) || !c.Has(build) {
		return "", notInstalled(fmt.Sprintf("the default build %q is missing from %s", build, c.Dir))
	}
	return c.Library(build), nil
}

// DefaultFile returns the path of the file that names the default build.
func (c Cache) DefaultFile() string { return filepath.Join(c.Dir, "default") }

// Has reports whether the named build is installed.
func (c Cache) Has(build string) bool {
	info, err := os.Stat(c.Library(build))
	return err == nil && info.Mode().IsRegular()
}

// Library returns where the named build keeps its library.
func (c Cache) Library(build string) string {
	return filepath.Join(c.Dir, build, c.FileName("onnxruntime"))
}

// FileName returns the platform's file name for a shared library, such as
// libonnxruntime.so for "onnxruntime".
func (c Cache) FileName(library string) string {
	switch c.OS {
	case "windows":
		return library + ".dll"
	case "darwin":
		return "lib" + library + ".dylib"
	default:
		return "lib" + library + ".so"
	}
}

func notInstalled(reason string) error {
	return fmt.Errorf("%w (%s); run `ortshim install`", ErrNotInstalled, reason)
}
