// Package install puts ONNX Runtime into an [ortlib.Cache].
//
// A build is unpacked and checked in a staging folder, and then renamed into
// place a file at a time, the library last. Its name fixes its contents, so
// concurrent installs can only replace a file with its twin: no lock is needed,
// and an install that is killed leaves nothing that looks complete.
package install

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/ortshim/go-ortshim/internal/sys/ortlib"
)

// An Installer adds builds to a cache. Its methods return the library's path,
// and leave a build that is already there as it is.
type Installer struct {
	Cache ortlib.Cache
	// CUDA makes Version get the build with the CUDA execution provider.
	CUDA bool
	// KeepDefault stops the build from becoming the one that [ortlib.Find]
	// returns.
	KeepDefault bool
	// Progress, if not nil, receives messages for people, pip's included.
	Progress io.Writer
}

// Version installs one of [Versions] from Microsoft's wheel, which pip gets.
func (in Installer) Version(ctx context.Context, version string) (library string, err error) {
	flavour := cpuFlavour
	if in.CUDA {
		flavour = cudaFlavour
	}
	wheel, err := flavour.wheel(version, in.Cache)
	if err != nil {
		return "", err
	}
	build := version + flavour.suffix
	return in.install(build, func(stage string) error {
		in.say("Downloading ONNX Runtime %s with pip", build)
		path, err := wheel.download(ctx, stage, in.progress())
		if err != nil {
			return err
		}
		// pip has checked this too, but it is whatever program PATH offers.
		if digest, err := digestOf(path); err != nil {
			return err
		} else if digest != wheel.digest {
			return fmt.Errorf("%s has SHA-256 %s, not the pinned %s", filepath.Base(path), digest, wheel.digest)
		}
		return unpack(ctx, path, stage, in.Cache)
	})
}

// Archive installs from a release archive or wheel on disk. A pinned wheel
// counts as its version; any other build is named by the archive's digest, so
// that it cannot pass for one.
func (in Installer) Archive(ctx context.Context, path string) (library string, err error) {
	digest, err := digestOf(path)
	if err != nil {
		return "", fmt.Errorf("read archive %q: %w", path, err)
	}
	build := cmp.Or(pinnedBuild(digest, in.Cache), "archive-"+digest[:16])
	return in.install(build, func(stage string) error {
		in.say("Unpacking %s", path)
		return unpack(ctx, path, stage, in.Cache)
	})
}

// install calls fill with an empty staging folder, unless the cache has build.
func (in Installer) install(build string, fill func(stage string) error) (library string, err error) {
	if in.Cache.Has(build) {
		in.say("ONNX Runtime %s is already installed", build)
	} else {
		if err := publish(in.Cache, build, fill); err != nil {
			return "", err
		}
		in.say("Installed ONNX Runtime %s", build)
	}
	if !in.KeepDefault {
		if err := setDefault(in.Cache, build); err != nil {
			return "", fmt.Errorf("make %s the default: %w", build, err)
		}
	}
	return in.Cache.Library(build), nil
}

func (in Installer) progress() io.Writer {
	if in.Progress == nil {
		return io.Discard
	}
	return in.Progress
}

func (in Installer) say(format string, args ...any) {
	fmt.Fprintf(in.progress(), format+"\n", args...)
}

// digestOf returns a file's SHA-256 in hexadecimal.
func digestOf(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", cmp.Or(err, errors.New("not a regular file; "+wantArchive))
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
