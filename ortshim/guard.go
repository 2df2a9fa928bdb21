package ortshim

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/engine"
	"github.com/ortshim/go-ortshim/internal/ort/scope"
	"github.com/ortshim/go-ortshim/internal/span"
	"github.com/ortshim/go-ortshim/internal/track"
	"github.com/ortshim/go-ortshim/memoryinfo"
)

// A Guard gives a session of another binding what a [Session] has beyond what
// [Install] gives every session: a name, a limit of its own, a context for its
// waits, and errors that match [ErrOverLimit]. It is safe for concurrent use.
type Guard struct {
	name   string
	served *engine.Session
	made   *track.Record
}

// NewGuard returns a guard for one session. It heeds [WithName], [WithLimit],
// [WithConcurrency] and [OnDevice].
func (rt *Runtime) NewGuard(options ...Option) (*Guard, error) {
	settings := named("guard").with(options).Settings
	served, err := engine.NewSession(settings)
	if err != nil {
		return nil, fmt.Errorf("ortshim: guard %q: %w", settings.Name, err)
	}
	return &Guard{settings.Name, served, track.Open(track.Item{Session: settings.Name, IsSession: true})}, nil
}

// Load calls create, which creates the session from a model of size bytes, and
// charges the session's weights to the guard. It waits, and may call create
// again, as [Guard.Do] does.
func (g *Guard) Load(ctx context.Context, size int64, create func() error) error {
	return g.blame("load", g.served.Load(ctx, size, create))
}

// Do calls run, which runs the session on inputs of size bytes, once the memory
// that earlier runs of like size took is free. Run must call ORT on the goroutine
// that it is given, and return ORT's error.
//
// If run is refused memory that other runs or their outputs hold, it is called
// again, alone. A run that overwrites its own inputs must then restore them, or
// return its first error again. An error that matches [ErrOverLimit] means that
// it cannot fit.
func (g *Guard) Do(ctx context.Context, size int64, run func() error) error {
	return g.do(ctx, size, nil, run)
}

func (g *Guard) do(ctx context.Context, size int64, touches engine.Footprint, run func() error) error {
	return g.blame("run", g.served.Run(ctx, size, touches, func(in scope.Scope) error { return in.Do(run) }))
}

func (g *Guard) blame(verb string, err error) error {
	if err != nil {
		return fmt.Errorf("ortshim: %s %q: %w", verb, g.name, err)
	}
	return nil
}

// Run is [Guard.Do] around a yalue session's Run. If ctx ends, the run stops at
// its next operator and the error wraps ctx.Err. A run with an output in an
// input's memory is not made twice, since the input may have changed.
func (g *Guard) Run(ctx context.Context, session *ort.DynamicAdvancedSession, inputs, outputs []ort.Value) error {
	touches := func() (read, written []span.Span) { return spansOf(inputs), spansOf(outputs) }
	return g.do(ctx, sizeOfValues(inputs), touches, func() error { return runYalue(ctx, session, inputs, outputs) })
}

func runYalue(ctx context.Context, session *ort.DynamicAdvancedSession, inputs, outputs []ort.Value) error {
	options, err := ort.NewRunOptions()
	if err != nil {
		return err
	}
	defer options.Destroy()
	terminated := make(chan error, 1)
	stop := context.AfterFunc(ctx, func() { terminated <- options.Terminate() })

	err = session.RunWithOptions(inputs, outputs, options)
	if !stop() {
		if failure := <-terminated; err != nil {
			return errors.Join(ctx.Err(), failure)
		}
	}
	return err
}

// spansOf returns where the slices of yalue's tensors lie. A Scalar has none, so
// each value's own address stands for it as well.
func spansOf(values []ort.Value) (spans []span.Span) {
	for _, v := range values {
		t, err := fromValue(v)
		if err != nil {
			continue
		}
		lease, _ := t.Lease() // it is open
		spans = append(spans, span.Of(t.Info(), lease.Addr(), t.Size()), span.Of(memoryinfo.Host, reflect.ValueOf(v).Pointer(), 1))
		lease.Release()
		t.Close()
	}
	return spans
}

func sizeOfValues(values []ort.Value) (size int64) {
	for _, v := range values {
		if v != nil {
			size += v.GetShape().FlattenedSize() * int64(max(dtype.Type(v.DataType()).Bits()/8, 1))
		}
	}
	return size
}

// Close takes the guard out of the statistics, once its calls have returned. It
// leaves the session alone. Closing twice does nothing.
func (g *Guard) Close() error {
	g.made.Close()
	g.served.Close()
	return nil
}
