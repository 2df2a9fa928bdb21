package neuron

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/provider"
)

// A Placement says where a tensor's bytes are.
type Placement int

// The placements, with libnrt's values.
const (
	// Device is the core's own memory.
	Device Placement = iota
	// Host is host memory that the core can reach. libnrt deprecates it, and
	// allows no more than [MaxHostSize] bytes.
	Host
)

// MaxHostSize is the size in bytes of the largest tensor with [Host] placement.
const MaxHostSize = 4 << 20

// maxName is the longest name that libnrt can report.
const maxName = 255

// A Tensor is a named array in libnrt's memory. Like libnrt's, it has no shape.
// Offsets and sizes count bytes.
//
// It is safe for concurrent use, but as with a slice, callers order a write
// against other uses of the same bytes.
type Tensor struct {
	storage *storage
	closed  atomic.Bool
}

// A storage is a tensor of libnrt's. Handles, sets and calls hold it.
type storage struct {
	holders holders
	core    *Core
	handle  tensorHandle
	name    string
	typ     dtype.Type
	size    int
}

// NewTensor returns a tensor of count zero elements.
func (c *Core) NewTensor(name string, where Placement, typ dtype.Type, count int) (*Tensor, error) {
	t, err := c.newTensor(name, where, typ, count)
	if err != nil {
		return nil, err
	}
	if err := t.Fill(0, t.Size(), 0); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// FromSlice returns a tensor that holds a copy of data.
func FromSlice[T dtype.Element](c *Core, name string, where Placement, data []T) (*Tensor, error) {
	t, err := c.newTensor(name, where, dtype.Of[T](), len(data))
	if err != nil {
		return nil, err
	}
	if err := Write(t, 0, data); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func (c *Core) newTensor(name string, where Placement, typ dtype.Type, count int) (*Tensor, error) {
	s := &storage{core: c, name: name, typ: typ, size: count * typ.Bytes(1)}
	err := checkRequest(name, where, typ, count)
	if err == nil {
		s.handle, err = c.allocate(where, s.size, name)
	}
	if err != nil {
		return nil, fmt.Errorf("allocate %d of %s for %q on %s: %w", count, typ, name, c, err)
	}
	return &Tensor{storage: s}, nil
}

func checkRequest(name string, where Placement, typ dtype.Type, count int) error {
	switch _, known := CodeOf(typ); {
	case !known:
		return fmt.Errorf("%w: Neuron's types are %v", provider.ErrUnsupported, Types())
	case where != Device && where != Host:
		return fmt.Errorf("%w: placement %d", provider.ErrUnsupported, where)
	case name == "" || len(name) > maxName || strings.Contains(name, "\x00"):
		return fmt.Errorf("a name has 1 to %d bytes, none of them zero", maxName)
	case count <= 0 || count > math.MaxInt/typ.Bytes(1):
		return fmt.Errorf("the count is %w", ErrRange)
	case where == Host && count > MaxHostSize/typ.Bytes(1):
		return fmt.Errorf("%w: libnrt allows %s on the host; place it on the device", ErrRange, bytesize.Format(MaxHostSize))
	}
	return nil
}

func (c *Core) allocate(where Placement, size int, name string) (tensorHandle, error) {
	if err := c.runtime.Claim(); err != nil {
		return nil, err
	}
	id := c.info.ID()
	if where == Host {
		id = -1
	}
	return c.runtime.allocateTensor(where, id, size, newCName(name))
}

// Name returns the name under which the tensor joins a [TensorSet].
func (t *Tensor) Name() string { return t.storage.name }

// Type returns the element type.
func (t *Tensor) Type() dtype.Type { return t.storage.typ }

// Size returns the length in bytes.
func (t *Tensor) Size() int { return t.storage.size }

// String describes the tensor, not its contents.
func (t *Tensor) String() string {
	if t == nil || t.storage == nil {
		return "a nil tensor"
	}
	return fmt.Sprintf("%q (%d bytes of %s on %s)", t.Name(), t.Size(), t.Type(), t.storage.core)
}

// Close gives up this handle. Sets that contain the tensor keep it alive.
func (t *Tensor) Close() error {
	if t != nil && t.storage != nil && !t.closed.Swap(true) {
		t.storage.letGo()
	}
	return nil
}

// hold keeps the storage alive until its letGo, unless the tensor is closed.
func (t *Tensor) hold() bool {
	return t != nil && t.storage != nil && !t.closed.Load() && t.storage.holders.hold()
}

func (s *storage) letGo() {
	if s.holders.letGo() {
		s.core.runtime.freeTensor(s.handle)
	}
}
