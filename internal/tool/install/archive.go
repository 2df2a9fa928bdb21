package install

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
)

const wantArchive = "want a .tgz, .zip or .whl archive of ONNX Runtime"

// A visitor is offered each regular file of an archive, and need not open it.
type visitor func(name string, size uint64, open func() (io.ReadCloser, error)) error

// walk visits an archive, whose first bytes give its format. Links are skipped:
// in a release they are only other names for the library.
func walk(ctx context.Context, path string, visit visitor) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	archive := io.NewSectionReader(cancellable{ctx, file}, 0, info.Size())

	magic := make([]byte, 2)
	switch _, err := archive.ReadAt(magic, 0); {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case bytes.Equal(magic, []byte("PK")):
		return walkZip(archive, visit)
	case bytes.Equal(magic, []byte("\x1f\x8b")):
		return walkTarGzip(archive, visit)
	default:
		return errors.New("unknown format; " + wantArchive)
	}
}

func walkZip(archive *io.SectionReader, visit visitor) error {
	files, err := zip.NewReader(archive, archive.Size())
	if err != nil {
		return err
	}
	for _, file := range files.File {
		if !file.Mode().IsRegular() {
			continue
		}
		if err := visit(file.Name, file.UncompressedSize64, file.Open); err != nil {
			return err
		}
	}
	return nil
}

func walkTarGzip(archive io.Reader, visit visitor) error {
	stream, err := gzip.NewReader(archive)
	if err != nil {
		return err
	}
	files := tar.NewReader(stream)
	open := func() (io.ReadCloser, error) { return io.NopCloser(files), nil }
	for {
		file, err := files.Next()
		switch {
		case errors.Is(err, io.EOF):
			_, err := io.Copy(io.Discard, stream) // gzip checks its sum only at the very end
			return err
		case err != nil:
			return err
		case file.Typeflag == tar.TypeReg:
			if err := visit(file.Name, uint64(file.Size), open); err != nil {
				return err
			}
		}
	}
}

// cancellable fails reads once its context is done.
type cancellable struct {
	ctx  context.Context
	file io.ReaderAt
}

func (c cancellable) ReadAt(p []byte, offset int64) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.file.ReadAt(p, offset)
}
