package main

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/tensor"
)

// A testCase is one line of export.py's output.
type testCase struct {
	Name       string
	Model      []byte
	Rtol, Atol float64
	Inputs     values
	Expected   values
	Stock      values // nil if Python's onnxruntime gave an error
}

type values map[string]*value

// A value is a tensor or a sequence. Nil is an empty optional.
type value struct {
	Type    string
	Shape   []int
	Data    []byte
	Strings []string
	Items   []*value
}

// tensors copies the values into the pool.
func (vs values) tensors() (set tensor.Set, err error) {
	set = tensor.Set{}
	for name, v := range vs {
		if set[name], err = v.tensor(); err != nil {
			return nil, errors.Join(err, set.Close())
		}
	}
	return set, nil
}

func (v *value) tensor() (*tensor.Tensor, error) {
	if v == nil {
		return nil, nil
	}
	typ, err := dtype.Parse(v.Type)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w %q", errNoType, v.Type)
	case typ == dtype.String:
		return tensor.FromStrings(v.Strings, v.Shape...)
	case typ == dtype.Sequence:
		items := make([]*tensor.Tensor, len(v.Items))
		for i, item := range v.Items {
			if items[i], err = item.tensor(); err != nil {
				return nil, err
			}
			defer items[i].Close()
		}
		return tensor.NewSequence(items...)
	}
	t, err := tensor.CPU.Zeros(typ, v.Shape...)
	if err != nil {
		return nil, err
	}
	data, err := t.Bytes()
	copy(data, v.Data)
	return t, err
}

// check reports how outputs differ from what ONNX expects.
func (c *testCase) check(outputs tensor.Set) error {
	expected, err := c.Expected.tensors()
	if err != nil {
		return err
	}
	defer expected.Close()
	for _, name := range slices.Sorted(maps.Keys(expected)) {
		if err := c.compare(expected[name], outputs[name]); err != nil {
			return fmt.Errorf("output %q: %w", name, err)
		}
	}
	return nil
}

var (
	errDiffers = errors.New("not as ONNX expects")
	errNoType  = errors.New("no element type")
)

func (c *testCase) compare(want, got *tensor.Tensor) error {
	switch {
	case want == nil && got == nil:
		return nil
	case want == nil || got == nil || want.Type() != got.Type() || !slices.Equal(want.Shape(), got.Shape()):
		return fmt.Errorf("%w: want %s, got %s", errDiffers, want, got)
	}
	var equal bool
	switch want.Type() {
	case dtype.Sequence:
		equal = equalBy(tensor.Items, want, got, func(a, b *tensor.Tensor) bool { return c.compare(a, b) == nil })
	case dtype.String:
		equal = equalBy(tensor.Strings, want, got, func(a, b string) bool { return a == b })
	case dtype.Float16:
		equal = near(c, want, got, func(v dtype.F16) float64 { return float64(v.Float32()) })
	case dtype.BFloat16:
		equal = near(c, want, got, func(v dtype.BF16) float64 { return float64(v.Float32()) })
	case dtype.Float32:
		equal = near(c, want, got, func(v float32) float64 { return float64(v) })
	case dtype.Float64:
		equal = near(c, want, got, func(v float64) float64 { return v })
	default:
		a, errA := want.Bytes()
		b, errB := got.Bytes()
		if spare := want.Size()*8 - want.Len()*want.Type().Bits(); errA == nil && errB == nil && spare > 0 {
			b = slices.Clone(b)
			b[len(b)-1] &= 0xff >> spare // the bits after the last element mean nothing
		}
		equal = errA == nil && errB == nil && bytes.Equal(a, b)
	}
	if !equal {
		return fmt.Errorf("%w: the elements differ", errDiffers)
	}
	return nil
}

func equalBy[T any](read func(*tensor.Tensor) ([]T, error), want, got *tensor.Tensor, equal func(want, got T) bool) bool {
	a, errA := read(want)
	b, errB := read(got)
	return errA == nil && errB == nil && slices.EqualFunc(a, b, equal)
}

// near applies the case's tolerances as NumPy's assert_allclose does.
func near[T dtype.Element](c *testCase, want, got *tensor.Tensor, widen func(T) float64) bool {
	return equalBy(tensor.Data[T], want, got, func(want, got T) bool {
		a, b := widen(want), widen(got)
		return a == b || math.IsNaN(a) && math.IsNaN(b) || !math.IsInf(a, 0) && math.Abs(a-b) <= c.Atol+c.Rtol*math.Abs(a)
	})
}
