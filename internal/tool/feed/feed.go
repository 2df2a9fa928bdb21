package feed

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
	"github.com/ortshim/go-ortshim/tensor/npy"
)

// Make returns a value for every port, which the caller must close. A length
// given for one input also serves the others whose axes share its name.
func (s Spec) Make(ports []ortshim.Port) (ortshim.Inputs, error) {
	in := ortshim.Inputs{}
	if err := s.fill(in, ports); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

func (s Spec) fill(in ortshim.Inputs, ports []ortshim.Port) (err error) {
	if s.Shapes, err = byPort(s.Shapes, ports); err != nil {
		return err
	}
	if s.Values, err = byPort(s.Values, ports); err != nil {
		return err
	}
	known := lengths{}
	for _, p := range ports { // first what the user gave, so that the guesses follow it
		if in[p.Name], err = s.given(p, known); err != nil {
			return fmt.Errorf("input %q: %w", p.Name, err)
		}
	}
	for i, p := range ports {
		if in[p.Name] != nil {
			continue
		}
		shape, ok := s.Shapes[p.Name]
		if !ok {
			shape = known.shape(p)
		}
		if text, ok := s.Values[p.Name]; ok {
			in[p.Name], err = fromText(p, shape, text)
		} else {
			in[p.Name], err = generate(p, shape, rand.New(rand.NewPCG(s.Seed, uint64(i))))
		}
		if err != nil {
			return fmt.Errorf("input %q: %w", p.Name, err)
		}
	}
	return nil
}

// given learns the shape that the user has fixed for a port, if any. It returns
// the port's tensor if that is in a file.
func (s Spec) given(p ortshim.Port, known lengths) (t *tensor.Tensor, err error) {
	text := s.Values[p.Name]
	shape, fixed := s.Shapes[p.Name]
	switch {
	case strings.HasSuffix(text, ".npy"):
		if t, err = npy.Load(text); err != nil {
			return nil, err
		}
		if fixed && !slices.Equal(shape, t.Shape()) {
			return t, fmt.Errorf("%w: asked for %v, but %q holds %v", tensor.ErrShape, shape, text, t.Shape())
		}
		shape = t.Shape()
	case !fixed && p.Type != dtype.String && strings.Contains(text, ","):
		shape = shapeFor(p, strings.Count(text, ",")+1)
		s.Shapes[p.Name] = shape
	}
	known.learn(p, shape)
	return t, nil
}
