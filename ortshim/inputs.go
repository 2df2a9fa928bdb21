package ortshim

import (
	"errors"
	"fmt"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/span"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/tensor"
)

// ErrDevice reports a tensor or buffer in memory that cannot be used for it.
var ErrDevice = errors.New("wrong device")

// feed adds the inputs to the call.
func (r *runner) feed(in Inputs) error {
	found := 0
	for i := range r.s.inputs {
		p := &r.s.inputs[i]
		t, given := in[p.Name]
		if given {
			found++
		}
		if t == nil && (p.Optional || i >= r.s.required) {
			continue
		}
		if !given { // a misspelling is the likelier cause
			if err := r.s.inputNames.check(namesIn(in)...); err != nil {
				return err
			}
			return fmt.Errorf("%w: input %q (%s) is missing from %q", ErrName, p.Name, *p, namesIn(in))
		}
		v, err := r.valueOf(t, p, &r.inputs[i])
		if err != nil {
			return fmt.Errorf("input %q: %w", p.Name, err)
		}
		r.call.AddInput(i, v)
	}
	if found < len(in) {
		return r.s.inputNames.check(namesIn(in)...)
	}
	return nil
}

// A wrapper is the value that last stood for a port's tensor. It owns no memory,
// and serves again for any tensor with the same bytes and shape.
type wrapper struct {
	value capi.Value
	at    span.Span
	typ   dtype.Type
	shape []int
}

func (w *wrapper) serves(t *tensor.Tensor, at span.Span) bool {
	if w.value == nil || w.at != at || w.typ != t.Type() || len(w.shape) != t.Rank() || !t.Contiguous() {
		return false
	}
	for axis, n := range w.shape {
		if n != t.Dim(axis) {
			return false
		}
	}
	return true
}

// valueOf returns ORT's form of t for a port, valid until the attempt ends.
func (r *runner) valueOf(t *tensor.Tensor, p *Port, w *wrapper) (capi.Value, error) {
	at, err := r.hold(t)
	if err != nil {
		return nil, err
	}
	if w.serves(t, at) {
		return w.value, nil
	}
	if err := p.check(t); err != nil {
		return nil, err
	}
	if t.Type().Bits() == 0 {
		return r.temporary(t, at, p)
	}
	v, err := r.wrap(t, at)
	if err != nil {
		return nil, err
	}
	r.lib.Release(w.value)
	*w = wrapper{v, at, t.Type(), w.shape[:0]}
	for axis := range t.Rank() {
		w.shape = append(w.shape, t.Dim(axis))
	}
	return v, nil
}

// wrap returns a new value over the bytes of t.
func (r *runner) wrap(t *tensor.Tensor, at span.Span) (capi.Value, error) {
	if !r.s.reaches(at.Memory) {
		return nil, fmt.Errorf("%w: want %s, got %s; move it with To", ErrDevice, r.s.device, at.Memory)
	}
	return wrapTensor(r.lib, t, provider.Addr(at.Start))
}

// reaches reports whether ORT can use the memory in a run of the session.
func (s *Session) reaches(memory memoryinfo.Info) bool {
	return memory.HostAccessible() || memory == s.device.Info()
}

// temporary returns a value for a held tensor of any kind, which lasts for this
// attempt. The port says what an empty sequence is of.
func (r *runner) temporary(t *tensor.Tensor, at span.Span, p *Port) (v capi.Value, err error) {
	switch t.Type() {
	case dtype.String:
		v, err = r.lib.NewStrings(t, r.host)
	case dtype.Sequence, dtype.Map:
		v, err = r.compose(t, p)
	default:
		v, err = r.wrap(t, at)
	}
	r.temps = append(r.temps, v)
	return v, err
}

func (r *runner) compose(t *tensor.Tensor, p *Port) (capi.Value, error) {
	items, err := tensor.Items(t)
	switch {
	case err != nil:
		return nil, err
	case len(items) == 0:
		return r.lib.EmptySequence(p.Item)
	case t.Type() == dtype.Sequence && items[0].Type() != p.Item:
		return nil, fmt.Errorf("%w: want %s, got a sequence of %s", tensor.ErrType, *p, items[0].Type())
	case t.Type() == dtype.Map && (items[0].Type() != p.Key || items[1].Type() != p.Value):
		return nil, fmt.Errorf("%w: want %s, got a map from %s to %s", tensor.ErrType, *p, items[0].Type(), items[1].Type())
	}
	values := make([]capi.Value, len(items))
	for i, item := range items {
		at, err := r.hold(item)
		if err == nil {
			values[i], err = r.temporary(item, at, p)
		}
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i, err)
		}
	}
	return r.lib.Compose(t.Type(), values)
}
