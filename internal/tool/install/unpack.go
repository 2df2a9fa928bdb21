package install

import (
	"archive/zip"
	"compress/flate"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/ortshim/go-ortshim/internal/sys/ortlib"
)

// maxFileSize keeps a hostile archive from filling the disk. The largest file,
// the CUDA provider, is some hundreds of MiB.
const maxFileSize = 1 << 30

var (
	licences = []string{"LICENSE", "ThirdPartyNotices.txt"}
	// libraryDirs are where releases and wheels keep libraries. Files of the
	// same name elsewhere are something else, such as debug symbols on macOS.
	libraryDirs = []string{"lib", "lib64", "capi"}
	// versionPart matches in libonnxruntime.so.1.31.1 and libonnxruntime.1.31.1.dylib.
	versionPart = regexp.MustCompile(`(\.\d+)+`)
)

// buildFiles names the files that a build may have. Only the last, the library,
// is required.
func buildFiles(cache ortlib.Cache) []string {
	return append(slices.Clone(licences),
		cache.FileName("onnxruntime_providers_cuda"), cache.FileName("onnxruntime_providers_shared"), cache.FileName("onnxruntime"))
}

// buildFileFor returns which of buildFiles an archive's entry is, if any. No
// other name is ever written, so an entry cannot escape the staging folder.
func buildFileFor(entry string, cache ortlib.Cache) (name string, mode fs.FileMode, ok bool) {
	dir, name := path.Dir(entry), path.Base(entry)
	if slices.Contains(licences, name) {
		return name, 0o644, path.Dir(dir) == "." // deeper ones belong to bundled code
	}
	name = versionPart.ReplaceAllString(name, "")
	return name, 0o755, slices.Contains(libraryDirs, path.Base(dir)) && slices.Contains(buildFiles(cache), name)
}

// unpack writes the build's files from an archive into stage, and checks that
// the library suits the cache's platform.
func unpack(ctx context.Context, archive, stage string, cache ortlib.Cache) error {
	digests := map[string]string{} // of the files written
	err := walk(ctx, archive, func(entry string, size uint64, open func() (io.ReadCloser, error)) error {
		name, mode, ok := buildFileFor(entry, cache)
		if !ok {
			return nil
		}
		if size > maxFileSize {
			return fmt.Errorf("%q claims %d bytes, too large for a part of ONNX Runtime", entry, size)
		}
		contents, err := open()
		if err != nil {
			return err
		}
		defer contents.Close()

		hash := sha256.New()
		first, repeated := digests[name]
		if !repeated {
			err = writeFile(filepath.Join(stage, name), io.TeeReader(contents, hash), mode)
		} else if _, err = io.Copy(hash, contents); err == nil && string(hash.Sum(nil)) != first {
			// Equal copies are common: repacking turns links into files.
			err = fmt.Errorf("it holds more than one %s, and they differ", name)
		}
		digests[name] = string(hash.Sum(nil))
		return err
	})

	library := cache.FileName("onnxruntime")
	switch {
	case isDamage(err):
		err = fmt.Errorf("it is truncated or corrupt (%w); download it again", err)
	case err == nil && digests[library] == "":
		err = fmt.Errorf("it holds no %s; %s for %s", library, wantArchive, platformOf(cache))
	case err == nil:
		err = checkMachine(filepath.Join(stage, library), cache)
	}
	if err != nil {
		return fmt.Errorf("unpack %s: %w", archive, err)
	}
	return nil
}

func isDamage(err error) bool {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	return corrupt || slices.ContainsFunc(
		[]error{io.ErrUnexpectedEOF, zip.ErrFormat, zip.ErrChecksum, gzip.ErrHeader, gzip.ErrChecksum},
		func(damage error) bool { return errors.Is(err, damage) })
}
