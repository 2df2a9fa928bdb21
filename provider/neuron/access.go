package neuron

import (
	"fmt"
	"unsafe"

	"github.com/ortshim/go-ortshim/dtype"
)

// Read fills dst from the bytes of t at offset. T is the tensor's type, or byte
// for any tensor.
func Read[T dtype.Element](t *Tensor, offset int, dst []T) error {
	raw := bytesOf(dst)
	return t.access("read", dtype.Of[T](), offset, len(raw), func(r *Runtime, handle tensorHandle) error {
		return r.readTensor(raw, handle, offset)
	})
}

// ReadAll returns a copy of the whole of t. T is as for [Read].
func ReadAll[T dtype.Element](t *Tensor) ([]T, error) {
	if err := Read[T](t, 0, nil); err != nil {
		return nil, err
	}
	all := make([]T, t.Size()/dtype.Of[T]().Bytes(1))
	if err := Read(t, 0, all); err != nil {
		return nil, err
	}
	return all, nil
}

// Write copies src to the bytes of t at offset. T is as for [Read].
func Write[T dtype.Element](t *Tensor, offset int, src []T) error {
	raw := bytesOf(src)
	return t.access("write", dtype.Of[T](), offset, len(raw), func(r *Runtime, handle tensorHandle) error {
		return r.writeTensor(handle, offset, raw)
	})
}

// Fill sets size bytes at offset to value.
func (t *Tensor) Fill(offset, size int, value byte) error {
	return t.access("fill", dtype.Uint8, offset, size, func(r *Runtime, handle tensorHandle) error {
		return r.fillTensor(handle, offset, size, value)
	})
}

// CopyFrom copies size bytes of src, from srcOffset, to offset in t. The tensors
// may be on different cores, and the ranges may overlap.
func (t *Tensor) CopyFrom(offset int, src *Tensor, srcOffset, size int) error {
	if err := src.holdRange("copy from", dtype.Uint8, srcOffset, size); err != nil {
		return err
	}
	from := src.storage
	defer from.letGo()
	return t.access("copy to", dtype.Uint8, offset, size, func(r *Runtime, handle tensorHandle) error {
		overlap := from == t.storage && offset < srcOffset+size && srcOffset < offset+size
		if from.core == t.storage.core && !overlap {
			return r.copyTensor(handle, offset, from.handle, srcOffset, size)
		}
		// libnrt refuses the one, and says nothing of the other.
		staged := make([]byte, size)
		if err := from.core.runtime.readTensor(staged, from.handle, srcOffset); err != nil {
			return err
		}
		return r.writeTensor(handle, offset, staged)
	})
}

// access runs use while a range is held, unless the range is empty.
func (t *Tensor) access(op string, as dtype.Type, offset, size int, use func(*Runtime, tensorHandle) error) error {
	if err := t.holdRange(op, as, offset, size); err != nil {
		return err
	}
	defer t.storage.letGo()
	if size == 0 {
		return nil
	}
	if err := use(t.storage.core.runtime, t.storage.handle); err != nil {
		return fmt.Errorf("%s %s: %w", op, t, err)
	}
	return nil
}

// holdRange holds the storage for an operation. libnrt does not promise to check
// a range itself.
func (t *Tensor) holdRange(op string, as dtype.Type, offset, size int) (err error) {
	switch {
	case !t.hold():
		return fmt.Errorf("%s %s: %w", op, t, ErrClosed)
	case as != t.Type() && as != dtype.Uint8:
		err = fmt.Errorf("%s %s as %s: %w", op, t, as, ErrMismatch)
	case offset < 0 || size < 0 || size > t.Size()-offset: // offset+size could overflow
		err = fmt.Errorf("%s %s: %d bytes at %d are %w", op, t, size, offset, ErrRange)
	default:
		return nil
	}
	t.storage.letGo()
	return err
}

func bytesOf[T dtype.Element](data []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), dtype.Of[T]().Bytes(len(data)))
}
