package ortshim

import (
	"context"
	"errors"
	"fmt"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/dtype"
)

// A Guard gives a session of another binding what a [Session] has built in:
// admission, a limit of its own and a line in the statistics. The session must
// be on the pool, through [Runtime.Apply]. A Guard is safe for concurrent use.
type Guard struct {
	ledger *ledger
	passes lender[*pass]
}

// NewGuard returns a guard for one session. It heeds [WithName], [WithLimit],
// [WithConcurrency] and [OnDevice].
func (rt *Runtime) NewGuard(options ...Option) (*Guard, error) {
	settings := loadSettings{name: "guard"}.with(options)
	device, err := rt.device(settings.device)
	if err != nil {
		return nil, fmt.Errorf("ortshim: guard %q: %w", settings.name, err)
	}
	l, err := rt.newLedger(settings, device)
	if err != nil {
		return nil, fmt.Errorf("ortshim: guard %q: %w", settings.name, err)
	}
	l.publish(settings.name)
	g := &Guard{ledger: l}
	g.passes.create, g.passes.destroy = l.newPass, func(passes []*pass) {
		for _, p := range passes {
			p.close()
		}
		l.close()
	}
	return g, nil
}

// Load calls create, which creates the session, once about size bytes are free,
// and charges the session's weights to the guard. See [Guard.Do].
func (g *Guard) Load(ctx context.Context, size int64, create func() error) error {
	defer g.ledger.rt.host.RefreshLimit()
	return g.do(ctx, "load", demand{bytes: size, load: true}, create)
}

// Do calls run, which runs the session on inputs of size bytes, once the memory
// that earlier runs of like size took is free. Run must call ORT on the goroutine
// that it is given, and return ORT's error.
//
// If run is refused memory while other runs are going on, it is called a second
// time, alone. An error that matches [ErrOverLimit] means that it cannot fit.
func (g *Guard) Do(ctx context.Context, size int64, run func() error) error {
	return g.do(ctx, "run", demand{bytes: size}, run)
}

func (g *Guard) do(ctx context.Context, verb string, d demand, work func() error) error {
	p, err := g.passes.borrow()
	if err == nil {
		defer g.passes.giveBack(p)
		if err = ctx.Err(); err == nil {
			err = p.do(ctx, d, func() error { return p.scope.Do(work) })
		}
	}
	if err != nil {
		return fmt.Errorf("ortshim: %s %q: %w", verb, g.ledger.name, err)
	}
	return nil
}

// Run is [Guard.Do] around a yalue session's Run. If ctx ends, the run stops at
// its next operator and the error wraps ctx.Err.
func (g *Guard) Run(ctx context.Context, session *ort.DynamicAdvancedSession, inputs, outputs []ort.Value) error {
	return g.Do(ctx, sizeOfValues(inputs), func() error {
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
	})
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
	g.passes.close()
	return nil
}
