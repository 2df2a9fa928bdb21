package ortshim

import (
	"context"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
)

// A canceller terminates a call when a context ends. It stays registered with
// the context after the run, so that the next one under it pays nothing.
//
// Invariant: only the end of the context last watched can terminate the call.
type canceller struct {
	call *capi.Call

	done       <-chan struct{} // of the context watched
	unregister func() bool     // nil if that can never end
	fired      chan struct{}
}

// watch makes ctx the context watched, and reports whether it has ended.
func (c *canceller) watch(ctx context.Context) error {
	if done := ctx.Done(); done != c.done {
		c.reset()
		if c.done = done; done != nil {
			call, fired := c.call, make(chan struct{})
			c.fired, c.unregister = fired, context.AfterFunc(ctx, func() {
				call.Terminate()
				close(fired)
			})
		}
	}
	return ctx.Err()
}

// reset stops watching, and leaves the call ready to run whoever terminated it.
func (c *canceller) reset() {
	if c.unregister != nil && !c.unregister() {
		<-c.fired
	}
	c.done, c.unregister = nil, nil
	c.call.Resume()
}
