package ortshim

import (
	"context"
	"runtime"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/engine"
	"github.com/ortshim/go-ortshim/internal/ort/allocator"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/span"
	"github.com/ortshim/go-ortshim/tensor"
)

// A runner is the scratch of one run at a time. A session keeps as many as it
// has had runs at once.
//
// Invariant: between attempts it holds no tensor's memory.
type runner struct {
	s    *Session
	lib  *capi.Library
	call *capi.Call
	host unsafe.Pointer // the OrtAllocator of strings and items
	stop canceller

	inputs, outputs []wrapper // by port

	// These last for one attempt.
	holds   holds
	pinner  runtime.Pinner
	temps   []capi.Value   // made for strings, sequences and maps
	targets []target       // the outputs asked for, in the call's order
	asked   []bool         // by output: [Only] names it
	lengths map[string]int // by the name of an axis; see measureAxes
}

func newRunner(s *Session) (*runner, error) {
	call, err := s.native.NewCall()
	if err != nil {
		return nil, err
	}
	host, err := allocator.For(s.rt.lib, engine.Host)
	if err != nil {
		call.Release()
		return nil, err
	}
	return &runner{
		s: s, lib: s.rt.lib, call: call, host: host.Pointer(), stop: canceller{call: call},
		inputs: make([]wrapper, len(s.inputs)), outputs: make([]wrapper, len(s.outputs)),
		asked: make([]bool, len(s.outputs)), lengths: map[string]int{},
	}, nil
}

// attempt is one try at a run, with the arguments of [Session.run]. If it fails
// it leaves nothing behind and out as it was, so it can be made again.
func (r *runner) attempt(ctx context.Context, in Inputs, out Outputs, settings *runSettings) error {
	succeeded := false // a caller's hook may end the goroutine
	defer func() {
		r.clear()
		if !succeeded && settings != nil {
			discard(out)
		}
	}()
	if err := r.stop.watch(ctx); err != nil {
		return err
	}
	if err := r.feed(in); err != nil {
		return err
	}
	var size int64
	for i := range r.holds {
		size += r.holds[i].Size()
	}
	if err := r.aim(in, out, settings); err != nil {
		return err
	}
	if err := r.s.served.Run(ctx, size, r.touches, r.execute); err != nil {
		r.stop.reset()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return r.blame(err)
	}
	err := r.collect(out, settings)
	succeeded = err == nil
	return err
}

// touches gives all that the attempt holds as read: aim has seen to it that no output
// overlaps an input.
func (r *runner) touches() (read, written []span.Span) {
	for i := range r.holds {
		read = append(read, r.holds[i].Span)
	}
	return read, nil
}

// hold keeps t's memory alive and in place until clear.
func (r *runner) hold(t *tensor.Tensor) (span.Span, error) {
	lease, err := t.Lease()
	if err != nil {
		return span.Span{}, err
	}
	lease.Pin(&r.pinner)
	at := span.Of(t.Info(), lease.Addr(), t.Size())
	r.holds = append(r.holds, hold{lease: lease, Span: at})
	return at, nil
}

func (r *runner) clear() {
	for n := range r.targets {
		if !r.targets[n].direct {
			r.lib.Release(r.call.Output(n)) // if a failure left it uncollected
		}
	}
	for _, v := range r.temps {
		r.lib.Release(v)
	}
	r.pinner.Unpin()
	for i := range r.holds {
		r.holds[i].lease.Release()
	}
	r.holds, r.temps, r.targets = r.holds[:0], r.temps[:0], r.targets[:0]
	r.call.Reset()
}

func (r *runner) destroy() {
	r.stop.reset()
	for _, w := range append(r.inputs, r.outputs...) {
		r.lib.Release(w.value)
	}
	r.call.Release()
}
