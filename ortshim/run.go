package ortshim

import (
	"context"
	"errors"
	"fmt"

	"github.com/ortshim/go-ortshim/internal/ort/allocator"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/tensor"
)

// Inputs holds a run's inputs by name. An optional one may be nil or left out.
//
// A Tensor carries every kind of value: see [tensor.FromStrings],
// [tensor.NewSequence] and [tensor.NewMap].
type Inputs = tensor.Set

// Outputs holds a run's outputs by name. An empty optional is nil. Close closes
// them all; to keep one, delete it from the map first.
type Outputs = tensor.Set

// An Error is a failure that ORT itself reported, with its OrtErrorCode.
type Error = capi.Error

// Run runs the model. ORT reads the inputs where they are, so they must not be
// written until it returns; closing them meanwhile is safe. The outputs are the
// pool's own memory, shared with no input or weight, and are the caller's to
// close.
//
// Under a limit, the run first waits until it is expected to fit, and fails with
// [ErrOverLimit] only if it cannot fit by itself.
//
// If ctx ends, the run stops at its next operator and the error wraps ctx.Err.
// A run that fails keeps no memory.
func (s *Session) Run(ctx context.Context, in Inputs, options ...RunOption) (Outputs, error) {
	var settings runSettings
	for _, option := range options {
		option(&settings)
	}
	out := Outputs{}
	if err := s.run(ctx, in, out, &settings); err != nil {
		return nil, err
	}
	return out, nil
}

// RunInto is [Session.Run] for the outputs named in out, which it writes into
// the tensors there. Each must have the output's type and exact shape, and
// overlap no other tensor of the run. After a failure their elements are
// unspecified. Repeated on the same tensors, it allocates nothing in Go.
func (s *Session) RunInto(ctx context.Context, in Inputs, out Outputs) error {
	return s.run(ctx, in, out, nil)
}

// run is every run. With no settings, out holds the caller's tensors; otherwise
// it starts empty.
func (s *Session) run(ctx context.Context, in Inputs, out Outputs, settings *runSettings) error {
	if s == nil {
		return fmt.Errorf("ortshim: run a nil session: %w", tensor.ErrClosed)
	}
	r, err := s.runners.Borrow()
	if err == nil {
		defer s.runners.GiveBack(r)
		err = r.attempt(ctx, in, out, settings)
	}
	if err != nil && errors.Is(err, errMisdeclared) {
		settings.placeLate = true
		if err = r.attempt(ctx, in, out, settings); err == nil {
			s.misdeclared.Store(true)
		}
	}
	if err != nil {
		return fmt.Errorf("ortshim: run %q: %w", s.name, allocator.Classify(err))
	}
	return nil
}
