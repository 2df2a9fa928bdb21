package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	npyio "codeberg.org/sbinet/npyio/npy"

	"github.com/ortshim/go-ortshim/tensor"
)

// Write writes any view on any device, in row-major order. A type that NumPy
// lacks, such as bfloat16, gives [tensor.ErrType].
func Write(w io.Writer, t *tensor.Tensor) error {
	return withEncoding(t, func(file io.Reader) error {
		_, err := io.Copy(w, file)
		return err
	})
}

// withEncoding lends use the bytes of t's file.
func withEncoding(t *tensor.Tensor, use func(file io.Reader) error) (err error) {
	dense, err := t.Share() // valid even if t is closed meanwhile
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dense.Close()) }()
	code, ok := codes[t.Type()]
	if !ok {
		return fmt.Errorf("write %s: %w: NumPy has no %s", t, tensor.ErrType, t.Type())
	}
	if !t.Contiguous() || !t.Info().HostAccessible() {
		view := dense
		dense, err = view.To(tensor.CPU)
		if err = errors.Join(err, view.Close()); err != nil {
			return err
		}
	}
	data, err := dense.Bytes()
	if err != nil {
		return err
	}
	order := nativeOrder
	if t.Type().Bytes(1) == 1 {
		order = "|"
	}
	return use(io.MultiReader(bytes.NewReader(encodeHeader(order+code, t.Shape())), bytes.NewReader(data)))
}

// encodeHeader returns a version 1.0 header. The library's writer takes the
// shape from a nested Go value and drops empty axes, so it cannot describe a
// tensor.
func encodeHeader(descr string, shape []int) []byte {
	const preamble, alignment = len(npyio.Magic) + 4, 64
	lengths := make([]string, len(shape))
	for i, n := range shape {
		lengths[i] = strconv.Itoa(n)
	}
	tuple := strings.Join(lengths, ", ")
	if len(shape) == 1 {
		tuple += ","
	}
	dict := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, tuple)
	dict += strings.Repeat(" ", -(preamble+len(dict)+1)&(alignment-1)) + "\n"
	header := append(npyio.Magic[:], 1, 0)
	return append(binary.LittleEndian.AppendUint16(header, uint16(len(dict))), dict...)
}
