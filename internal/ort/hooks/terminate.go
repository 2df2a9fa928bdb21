package hooks

import (
	"context"
	"sync"
)

// flags has the terminate flag of each OrtRunOptions that has been terminated or waited
// with, since ORT gives no way to read it.
var flags = struct {
	sync.Mutex
	of map[uintptr]flag
}{of: map[uintptr]flag{}}

// A flag is a context that ends when it is set.
type flag struct {
	ctx context.Context //nolint:containedctx // the options stand for it
	set context.CancelFunc
}

func flagOf(options uintptr) flag {
	flags.Lock()
	defer flags.Unlock()
	f, known := flags.of[options]
	if !known {
		f.ctx, f.set = context.WithCancel(context.Background())
		flags.of[options] = f
	}
	return f
}

// RunOptions is the address of a run's OrtRunOptions, or zero.
type RunOptions uintptr

// Context returns a context that ends when the options are terminated.
func (o RunOptions) Context() context.Context {
	if o == 0 {
		return context.Background()
	}
	return flagOf(uintptr(o)).ctx
}

// setTerminate hooks RunOptionsSetTerminate(options). A run that stops waiting must
// find ORT's own flag set already.
func setTerminate(c call) bool {
	if !c.first() {
		flagOf(c.word(0)).set()
	}
	return c.first()
}

// forgetFlag makes a hook for a call that clears the flag of its options, or that
// releases them.
func forgetFlag(released bool) hook {
	return func(c call) bool {
		if c.first() {
			flags.Lock()
			defer flags.Unlock()
			if f, known := flags.of[c.word(0)]; known && (released || f.ctx.Err() != nil) {
				delete(flags.of, c.word(0))
			}
		}
		return c.first()
	}
}
