// Package npy reads and writes tensors as NumPy's .npy files.
//
// Invariant: Read gives a contiguous host tensor in the host's byte order, or an
// error. Whatever the input, it neither panics nor touches more memory than the
// data that arrive call for.
package npy

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/tensor"
)

// ErrFormat reports input that is not a whole .npy file.
var ErrFormat = errors.New("not a valid .npy file")

// codes holds NumPy's name for each type that it has, without the byte order.
var codes = map[dtype.Type]string{
	dtype.Bool: "b1",
	dtype.Int8: "i1", dtype.Int16: "i2", dtype.Int32: "i4", dtype.Int64: "i8",
	dtype.Uint8: "u1", dtype.Uint16: "u2", dtype.Uint32: "u4", dtype.Uint64: "u8",
	dtype.Float16: "f2", dtype.Float32: "f4", dtype.Float64: "f8",
	dtype.Complex64: "c8", dtype.Complex128: "c16",
}

// Load calls [Read] on a file.
func Load(path string) (*tensor.Tensor, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	t, err := Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// Save calls [Write] on a file, which it leaves alone if t cannot be written.
func Save(path string, t *tensor.Tensor) error {
	return withEncoding(t, func(file io.Reader) error {
		f, err := os.Create(path)
		if err != nil {
			return err
		}
		_, err = io.Copy(f, file)
		return errors.Join(err, f.Close())
	})
}
