package ortshim

import (
	"fmt"
	"log/slog"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/span"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/tensor"
)

// wrapTensor returns a new value over the bytes of t, which start at addr.
func wrapTensor(lib *capi.Library, t *tensor.Tensor, addr provider.Addr) (capi.Value, error) {
	switch {
	case !t.Type().ONNX() || t.Type().Bits() == 0:
		return nil, fmt.Errorf("%w: ORT cannot share the memory of %s", tensor.ErrType, t)
	case !t.Contiguous():
		return nil, fmt.Errorf("%s is %w; Clone it first", t, tensor.ErrNotContiguous)
	}
	memory := t.Info()
	if memory.HostAccessible() { // so that no session needs a way to copy from it
		memory = memoryinfo.Host
	}
	info, err := lib.MemoryInfo(memory)
	if err != nil {
		return nil, err
	}
	return lib.Wrap(t, addr, info)
}

// deviceOf returns the device whose own memory ORT put a value in.
func (s *Session) deviceOf(memory memoryinfo.Info) (tensor.Device, error) {
	switch {
	case memory == s.device.Info():
		return s.device, nil
	case memory.HostAccessible():
		return tensor.CPU, nil
	}
	return tensor.Device{}, fmt.Errorf("%w: ORT put it on %s, but the session is on %s", ErrDevice, memory, s.device)
}

// adopt turns a value that ORT made into a tensor, or nil for an empty optional.
// It takes the value over, even if it fails. The value may be one of the inputs.
func (r *runner) adopt(name string, v capi.Value, inputs holds) (*tensor.Tensor, error) {
	var scratch [tensor.MaxRank]int
	c, err := r.lib.Inspect(v, scratch[:0])
	if err == nil && c.Type.Bits() > 0 {
		return r.adoptDense(name, v, c, inputs)
	}
	defer r.lib.Release(v)
	switch {
	case err != nil || c.Type == dtype.Undefined:
		return nil, err
	case c.Type == dtype.String:
		return r.lib.Strings(v, c.Shape)
	case c.Type == dtype.Sequence || c.Type == dtype.Map:
		return r.adoptItems(name, v, c.Type)
	}
	return nil, fmt.Errorf("%w: ORT gave the unknown %s", tensor.ErrType, c.Type)
}

func (r *runner) adoptDense(name string, v capi.Value, c capi.Contents, inputs holds) (t *tensor.Tensor, err error) {
	lib, kept := r.lib, false
	defer func() {
		if !kept {
			lib.Release(v)
		}
	}()
	size, err := tensor.SizeOf(c.Type, c.Shape...)
	if err != nil {
		return nil, err
	}
	// A model may return an input itself. Its owner is free to close or overwrite
	// that, so the output needs memory of its own. ORT sees to this for weights.
	if input := inputs.overlapping(span.Of(c.Memory, c.Addr, size), nil); input != nil {
		if t, err = input.lease.View(c.Addr, c.Type, c.Shape...); err != nil {
			return nil, err
		}
		defer t.Close()
		return t.Clone()
	}
	device, err := r.s.deviceOf(c.Memory)
	if err != nil {
		return nil, err
	}
	release := func() error { lib.Release(v); return nil }
	t, err = tensor.FromForeign(tensor.Foreign{Device: device, Addr: c.Addr, Size: size, Name: name, Session: r.s.name, Release: release}, c.Type, c.Shape...)
	kept = err == nil
	return t, err
}

func (r *runner) adoptItems(name string, v capi.Value, typ dtype.Type) (*tensor.Tensor, error) {
	count, err := r.lib.Count(v)
	if err != nil {
		return nil, err
	}
	items := make([]*tensor.Tensor, count)
	for i := range items {
		item, err := r.lib.Item(v, i, r.host)
		if err == nil {
			items[i], err = r.adopt(name, item, nil) // ORT copies items
		}
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i, err)
		}
		defer items[i].Close() // the container has its own references
	}
	if typ == dtype.Map {
		return tensor.NewMap(items[0], items[1])
	}
	return tensor.NewSequence(items...)
}

// discard closes and removes tensors that no caller will see, or see again.
func discard(set tensor.Set) {
	if err := set.Close(); err != nil {
		slog.Warn("ortshim: an output was not released", "error", err)
	}
	clear(set)
}
