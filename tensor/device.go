package tensor

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

// A Device is somewhere to put buffers and tensors. The zero Device is [CPU].
type Device struct {
	// Memory pools the device's own memory. Nil means [pool.Host].
	Memory *pool.Pool
	// Pinned pools host memory that the device can reach, if it has any.
	Pinned *pool.Pool
}

// CPU is the host. Its own memory comes from the pool that ORT's sessions use.
var CPU = Device{}

// Info names the device's own memory.
func (d Device) Info() memoryinfo.Info { return infoOf(d.Memory) }

// String returns a name such as "cpu" or "cuda:1".
func (d Device) String() string { return d.Info().String() }

// Synchronize waits for all work queued on the device.
func (d Device) Synchronize() error {
	if d.Memory == nil {
		return nil
	}
	if err := d.Memory.Provider().Synchronize(); err != nil {
		return fmt.Errorf("synchronize %s: %w", d, err)
	}
	return nil
}

var (
	// ErrNoDefault reports a call to [Default] before [SetDefault].
	ErrNoDefault = errors.New("no default device; call tensor.SetDefault first")
	// ErrDefaultSet reports a second call to [SetDefault].
	ErrDefaultSet = errors.New("the default device can be set only once")

	defaultDevice atomic.Pointer[Device]
)

// SetDefault sets the process's default device, once. It is a meeting point for
// a program's own packages: nothing in ortshim consults it.
func SetDefault(d Device) error {
	if !defaultDevice.CompareAndSwap(nil, &d) {
		return fmt.Errorf("make %s the default: %w, and is %s", d, ErrDefaultSet, defaultDevice.Load())
	}
	return nil
}

// Default returns the device that [SetDefault] set.
func Default() (Device, error) {
	d := defaultDevice.Load()
	if d == nil {
		return Device{}, ErrNoDefault
	}
	return *d, nil
}
