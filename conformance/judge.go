package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

// A verdict is the result of a case.
type verdict string

const (
	passed verdict = "passed"
	failed verdict = "failed"

	// The reasons for counting a case apart.
	tooNew     verdict = "the model's IR version or opset is newer than this ORT"
	unloadable verdict = "stock ORT cannot load the model"
	unrunnable verdict = "stock ORT fails to run it"
	differs    verdict = "stock ORT's answer is not ONNX's"
	untyped    verdict = "ORT's API lacks an element type"
)

// judge runs a case. One that does not pass is counted apart only if the fault is
// ORT's, and both Python's onnxruntime and ORT's default arena fail it too.
func judge(rt *ortshim.Runtime, c *testCase) (verdict, error) {
	before := rt.Stats().InUse
	v, err := try(rt, c)
	switch live := rt.Stats().InUse; {
	case live != before:
		return failed, fmt.Errorf("live bytes went from %d to %d", before, live)
	case v == passed || v == failed:
		return v, err
	case c.passesInPython():
		return failed, fmt.Errorf("it passes in Python, but: %w", err)
	}
	if stock, _ := try(rt, c, ortshim.WithDefaultArena()); stock != v {
		return failed, fmt.Errorf("on the default arena the verdict is %q, but: %w", stock, err)
	}
	return v, err
}

func (c *testCase) passesInPython() bool {
	outputs, err := c.Stock.tensors()
	if c.Stock == nil || err != nil {
		return false
	}
	defer outputs.Close()
	return c.check(outputs) == nil
}

// try runs a case with outputs that ORT allocates, and if that passes, again with
// outputs that the caller places.
func try(rt *ortshim.Runtime, c *testCase, options ...ortshim.Option) (verdict, error) {
	s, err := rt.LoadBytes(c.Model, append(options, ortshim.WithThreads(1))...)
	if err != nil {
		return classify(err, unloadable), err
	}
	defer s.Close()
	if err := run(s, c); err != nil {
		return classify(err, unrunnable), err
	}

	// A second session, since some operators keep a random generator in theirs.
	again, err := rt.LoadBytes(c.Model, append(options, ortshim.WithThreads(1))...)
	if err != nil {
		return failed, err
	}
	defer again.Close()
	allocator := &ortshim.OutputAllocator{Alloc: func(r ortshim.OutputRequest) (*tensor.Buffer, error) {
		return tensor.CPU.Alloc(tensor.Request{Size: r.Size, Kinds: []tensor.Kind{tensor.DevicePool}, Uninitialized: true})
	}}
	if err := run(again, c, ortshim.WithAllocator(allocator)); err != nil {
		return failed, fmt.Errorf("with an output allocator: %w", err)
	}
	return passed, nil
}

func run(s *ortshim.Session, c *testCase, options ...ortshim.RunOption) error {
	in, err := c.Inputs.tensors()
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := s.Run(context.Background(), in, options...)
	if err != nil {
		return err
	}
	defer out.Close()
	if err := errors.Join(in.Close(), s.Close()); err != nil { // outputs must depend on neither
		return err
	}
	return c.check(out)
}

var newerModel = regexp.MustCompile("Unsupported model IR version|Current official support")

// classify returns ifORT for an error that ORT reported. Any refusal of our own
// is a failure.
func classify(err error, ifORT verdict) verdict {
	var reported *ortshim.Error
	switch {
	case errors.As(err, &reported) && newerModel.MatchString(reported.Message):
		return tooNew
	case reported != nil:
		return ifORT
	case errors.Is(err, errDiffers):
		return differs
	case errors.Is(err, errNoType):
		return untyped
	}
	return failed
}
