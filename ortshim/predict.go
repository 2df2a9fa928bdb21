package ortshim

import (
	"errors"
	"slices"
	"strings"

	"github.com/ortshim/go-ortshim/tensor"
)

// errMisdeclared reports that an output may not have the shape that the model
// declares, and so not fit the buffer taken for it. Exporters often get this
// wrong, and ORT does not mind.
var errMisdeclared = errors.New("an output's shape is not as declared")

// placeEarly consults the allocator before the run. It returns a tensor for the
// output if its shape is known by now.
func (r *runner) placeEarly(t *target, in Inputs, settings *runSettings) (dst *tensor.Tensor, err error) {
	p := &r.s.outputs[t.port]
	request := OutputRequest{Name: p.Name, Type: p.Type, Size: -1, Memory: r.s.device.Info()}
	if !settings.placeLate && !r.s.misdeclared.Load() {
		if shape := r.s.predictShape(p, in); shape != nil {
			if request.Size, err = tensor.SizeOf(p.Type, shape...); err != nil {
				return nil, err
			}
			request.Shape, t.predicted = shape, true
		}
	}
	if t.memory, err = settings.allocator.choose(request); err != nil || !t.predicted {
		return nil, err
	}
	return settings.allocator.place(p.Name, p.Type, request.Shape, t.memory)
}

// predictShape returns the shape of an output if each axis is fixed or is named
// after an input's, and otherwise nil.
func (s *Session) predictShape(output *Port, in Inputs) []int {
	if !output.dense() || len(output.Shape) == 0 {
		return nil
	}
	shape := slices.Clone(output.Shape)
	for axis, symbol := range output.Symbols {
		if shape[axis] < 0 && symbol != "" {
			shape[axis] = s.lengthOf(symbol, in)
		}
	}
	if slices.Contains(shape, -1) {
		return nil
	}
	return shape
}

// lengthOf returns the length that valid inputs give a named axis, or -1 if they
// give it none or several.
func (s *Session) lengthOf(symbol string, in Inputs) int {
	length := -1
	for _, p := range s.inputs {
		for axis, named := range p.Symbols {
			if named != symbol || !p.dense() || in[p.Name] == nil {
				continue
			}
			n := in[p.Name].Dim(axis)
			if length >= 0 && length != n {
				return -1
			}
			length = n
		}
	}
	return length
}

// blame returns errMisdeclared for a failure of ORT's that a predicted shape may
// have caused. Such a failure has no code of its own, and releases word it
// differently; a false alarm costs only one more failing run.
func (r *runner) blame(err error) error {
	predicted := slices.ContainsFunc(r.targets, func(t target) bool { return t.predicted })
	if predicted && strings.Contains(strings.ToLower(err.Error()), "shape") {
		return errMisdeclared
	}
	return err
}
