package ortshim

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/span"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/tensor"
)

// An OutputAllocator supplies the memory of a run's outputs, other than strings,
// sequences and maps. Give it to a run through [WithAllocator].
//
// Where the model's declarations and the inputs fix an output's shape, Alloc is
// called before the run and ORT writes straight into the buffer. Otherwise, and
// for a scalar, it is called after the run, and the output is copied once.
//
// Invariant: every buffer that Alloc returns goes to Release exactly once: when
// the output and all its views are closed, or before a run that fails returns.
// An error or panic in a hook fails only the call that reached it.
//
// Runs may share an OutputAllocator, and then call its hooks concurrently. It
// must not be copied or changed after first use.
type OutputAllocator struct {
	// Query, if set, is called for each output before the run. It returns the
	// memory that Alloc will then be asked for.
	Query func(OutputRequest) (memoryinfo.Info, error)
	// Alloc returns a buffer of at least Size bytes. It must be in the memory asked
	// for, except that any memory the host can reach will do for another.
	Alloc func(OutputRequest) (*tensor.Buffer, error)
	// Release takes back a buffer, with the name of its output. If it is nil, the
	// buffer is closed.
	Release func(name string, b *tensor.Buffer) error

	taken, returned atomic.Int64
}

// An OutputRequest describes an output to an [OutputAllocator].
type OutputRequest struct {
	Name   string
	Type   dtype.Type
	Shape  []int           // nil if Size is unknown
	Size   int             // in bytes; for Query, -1 if it is not yet known
	Memory memoryinfo.Info // what the runtime prefers, or what Query chose
}

// Counts returns how many buffers have come from Alloc, and how many of those
// have gone back.
func (a *OutputAllocator) Counts() (taken, returned int) {
	returned = int(a.returned.Load()) // first, so that it is never the greater
	return int(a.taken.Load()), returned
}

func (a *OutputAllocator) choose(request OutputRequest) (memory memoryinfo.Info, err error) {
	if a.Query == nil {
		return request.Memory, nil
	}
	defer blameHook("Query", &err)
	request.Shape = slices.Clone(request.Shape)
	return a.Query(request)
}

// place returns a tensor over a buffer from Alloc, which goes back with it.
func (a *OutputAllocator) place(name string, typ dtype.Type, shape []int, memory memoryinfo.Info) (*tensor.Tensor, error) {
	size, err := tensor.SizeOf(typ, shape...)
	if err != nil {
		return nil, err
	}
	b, err := a.take(OutputRequest{name, typ, slices.Clone(shape), size, memory})
	if err != nil {
		return nil, err
	}
	lent, err := b.Lend(name, func() error { return a.giveBack(name, b) })
	if err != nil {
		return nil, errors.Join(err, a.giveBack(name, b))
	}
	var t *tensor.Tensor
	switch {
	case b.Size() < size:
		err = fmt.Errorf("%w: want a buffer of %d bytes from the allocator, got %d", tensor.ErrRange, size, b.Size())
	case !span.SameSide(b.Info(), memory):
		err = fmt.Errorf("%w: want a buffer on %s from the allocator, got one on %s", ErrDevice, memory, b.Info())
	default:
		t, err = tensor.FromBuffer(lent, 0, typ, shape...)
	}
	return t, errors.Join(err, lent.Close())
}

func (a *OutputAllocator) take(request OutputRequest) (b *tensor.Buffer, err error) {
	defer blameHook("Alloc", &err)
	if a.Alloc == nil {
		return nil, errors.New("it is not set")
	}
	if b, err = a.Alloc(request); err != nil {
		return nil, err
	}
	if b == nil {
		return nil, errors.New("it returned no buffer")
	}
	a.taken.Add(1)
	return b, nil
}

func (a *OutputAllocator) giveBack(name string, b *tensor.Buffer) (err error) {
	defer a.returned.Add(1)
	defer blameHook("Release", &err)
	if a.Release == nil {
		return b.Close()
	}
	return a.Release(name, b)
}

// blameHook, when deferred, turns a hook's panic into an error, and names the hook.
func blameHook(hook string, err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("panic: %v", p)
	}
	if *err != nil {
		*err = fmt.Errorf("the allocator's %s: %w", hook, *err)
	}
}
