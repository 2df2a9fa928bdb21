package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	npyio "codeberg.org/sbinet/npyio/npy"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/tensor"
)

// nativeOrder and foreignOrder are NumPy's marks for the host's byte order and
// the other one.
var nativeOrder, foreignOrder = func() (string, string) {
	if binary.NativeEndian.Uint16([]byte{1, 0}) == 1 {
		return "<", ">"
	}
	return ">", "<"
}()

// Read reads one array, in either byte order and either layout, and no byte
// beyond it. Strings, objects and records give [tensor.ErrType].
func Read(r io.Reader) (*tensor.Tensor, error) {
	header, err := readHeader(r)
	if err != nil {
		return nil, fmt.Errorf("%w: header: %w", ErrFormat, err)
	}
	typ, swapped, err := parseType(header.Descr.Type)
	if err != nil {
		return nil, err
	}
	shape := header.Descr.Shape
	if !header.Descr.Fortran {
		return readData(r, typ, shape, swapped)
	}
	slices.Reverse(shape)
	stored, err := readData(r, typ, shape, swapped)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	view, err := stored.Transpose()
	if err != nil {
		return nil, err
	}
	defer view.Close()
	return view.Clone()
}

// readHeader fences in the library's parser, which allocates whatever length a
// header claims and panics on some malformed ones.
func readHeader(r io.Reader) (header npyio.Header, err error) {
	var start [len(npyio.Magic) + 6]byte // the version, and the length if that has 32 bits
	if _, err := io.ReadFull(r, start[:]); err != nil {
		return header, err
	}
	if rest, ok := bytes.CutPrefix(start[:], npyio.Magic[:]); ok && rest[0] > 1 {
		if length := binary.LittleEndian.Uint32(rest[2:]); length > math.MaxUint16 {
			return header, fmt.Errorf("%d bytes are more than any tensor needs", length)
		}
		if rest[0] == 3 { // differs from 2 only in the encoding of record field names
			rest[0] = 2
		}
	}
	defer func() {
		if recover() != nil {
			err = errors.New("the dictionary is malformed")
		}
	}()
	reader, err := npyio.NewReader(io.MultiReader(bytes.NewReader(start[:]), r))
	if err != nil {
		return header, err
	}
	return reader.Header, nil
}

func parseType(descr string) (typ dtype.Type, swapped bool, err error) {
	name := strings.Trim(descr, "'")
	for typ, code := range codes {
		if order, ok := strings.CutSuffix(name, code); ok && len(order) == 1 && strings.ContainsAny(order, "<>|=") {
			return typ, order == foreignOrder, nil
		}
	}
	return 0, false, fmt.Errorf("%w: NumPy's %.80q is not a plain number or bool", tensor.ErrType, name)
}

func readData(r io.Reader, typ dtype.Type, shape []int, swapped bool) (*tensor.Tensor, error) {
	size, err := tensor.SizeOf(typ, shape...)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	if left := remaining(r); left < int64(size) {
		return nil, truncated(left, size)
	}
	t, err := tensor.CPU.Uninitialized(typ, shape...)
	if err != nil {
		return nil, err
	}
	if err := fill(t, r, swapped); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func fill(t *tensor.Tensor, r io.Reader, swapped bool) error {
	data, err := t.Bytes()
	if err != nil {
		return err
	}
	if n, err := io.ReadFull(r, data); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return truncated(int64(n), len(data))
	} else if err != nil {
		return err
	}
	if t.Type() == dtype.Bool { // NumPy takes any other byte as true; Go does not
		for i, b := range data {
			data[i] = min(b, 1)
		}
	}
	if swapped {
		for number := range slices.Chunk(data, t.Type().Align()) { // a complex element holds two
			slices.Reverse(number)
		}
	}
	return nil
}

func truncated(got int64, want int) error {
	return fmt.Errorf("%w: %w after %d of %d bytes of data", ErrFormat, io.ErrUnexpectedEOF, got, want)
}

// remaining returns how many bytes r has left, or the largest number if it
// cannot tell.
func remaining(r io.Reader) int64 {
	if s, ok := r.(io.Seeker); ok {
		if here, err := s.Seek(0, io.SeekCurrent); err == nil {
			end, endErr := s.Seek(0, io.SeekEnd)
			if _, err := s.Seek(here, io.SeekStart); err != nil {
				return 0 // the place is lost
			}
			if endErr == nil {
				return end - here
			}
		}
	}
	return math.MaxInt64
}
