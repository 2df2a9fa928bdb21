package ortshim

import (
	"fmt"
	"slices"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/tensor"
)

// A target is an output that a run asks for.
type target struct {
	port   int
	direct bool // ORT writes straight into the tensor in out; otherwise it allocates

	memory    memoryinfo.Info // where it is wanted, if ORT or an OutputAllocator allocates it
	predicted bool            // the OutputAllocator was asked before the run
}

// aim adds the outputs to the call.
func (r *runner) aim(in Inputs, out Outputs, settings *runSettings) error {
	if settings != nil {
		if err := r.prepare(in, settings); err != nil {
			return err
		}
	}
	for i := range r.s.outputs {
		p := &r.s.outputs[i]
		dst, given := out[p.Name]
		if r.s.repeated[i] || !given && (settings == nil || settings.only != nil && !r.asked[i]) {
			continue
		}
		var (
			t   = target{port: i}
			v   capi.Value
			err error
		)
		if settings != nil && settings.keepOnDevice && p.Type.Bits() > 0 {
			t.memory = r.s.device.Info()
		}
		if settings != nil && settings.allocator != nil && p.Type.Bits() > 0 {
			if dst, err = r.placeEarly(&t, settings); dst != nil {
				out[p.Name], given = dst, true
			}
		}
		if given {
			v, err = r.bind(&t, dst)
		}
		if err != nil {
			return fmt.Errorf("output %q: %w", p.Name, err)
		}
		r.targets = append(r.targets, t)
		r.call.AddOutput(i, v)
	}
	switch {
	case len(r.targets) < len(out):
		return r.s.outputNames.check(namesIn(out)...)
	case len(r.targets) == 0:
		return fmt.Errorf("%w: no output was asked for", ErrName)
	}
	r.holds.arrange()
	for i := range r.holds {
		if h := &r.holds[i]; h.output != nil && r.holds.overlapping(h.Span, h) != nil {
			return fmt.Errorf("output %q: %w: %s shares memory with an input or another output",
				h.output.Name, tensor.ErrOverlap, out[h.output.Name])
		}
	}
	return nil
}

// prepare works out, once for all outputs, what the settings need to know.
func (r *runner) prepare(in Inputs, settings *runSettings) error {
	if settings.allocator != nil {
		r.measureAxes(in)
	}
	if err := r.s.outputNames.check(settings.only...); err != nil {
		return err
	}
	clear(r.asked)
	for _, name := range settings.only {
		r.asked[r.s.outputNames.number[name]] = true
	}
	return nil
}

// bind returns the value through which ORT writes an output into dst, or nil if
// it cannot, and collect must copy it there.
func (r *runner) bind(t *target, dst *tensor.Tensor) (capi.Value, error) {
	p := &r.s.outputs[t.port]
	if p.Type.Bits() == 0 {
		return nil, fmt.Errorf("%w: %s cannot be written into a tensor; use Run", tensor.ErrType, *p)
	}
	if !r.s.writable[t.port] || t.predicted && !r.s.reaches(dst.Info()) {
		return nil, nil
	}
	v, err := r.valueOf(dst, p, &r.outputs[t.port])
	if err != nil {
		return nil, err
	}
	t.direct, r.holds[len(r.holds)-1].output = true, p
	return v, nil
}

// collect moves the outputs that ORT allocated to where they belong.
func (r *runner) collect(out Outputs, settings *runSettings) error {
	for n := range r.targets {
		if t := &r.targets[n]; !t.direct {
			name := r.s.outputs[t.port].Name
			made, err := r.adopt(name, r.call.Output(n), r.holds)
			if err == nil {
				err = deliver(made, name, t, out, settings)
			}
			if err != nil {
				return fmt.Errorf("output %q: %w", name, err)
			}
		}
	}
	return nil
}

// deliver puts made in out, or else copies it to the caller's memory and closes it.
func deliver(made *tensor.Tensor, name string, t *target, out Outputs, settings *runSettings) (err error) {
	dst, given := out[name]
	if !given && (settings.allocator == nil || made == nil || made.Type().Bits() == 0) {
		out[name] = made
		return nil
	}
	defer made.Close()
	switch {
	case made == nil:
		return fmt.Errorf("%w: the optional is empty; use Run", tensor.ErrShape)
	case t.predicted && !slices.Equal(dst.Shape(), made.Shape()):
		return errMisdeclared
	case !given:
		if dst, err = settings.allocator.place(name, made.Type(), made.Shape(), t.memory); err != nil {
			return err
		}
		out[name] = dst
	}
	return tensor.Copy(dst, made)
}
