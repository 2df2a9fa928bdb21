package hooks

// #include "thunks.h"
import "C"

import (
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/span"
)

// A Load is a call that creates a session.
type Load struct {
	Library *capi.Library
	Path    string         // of the model, if it is a file
	Size    int64          // of the model, if it is bytes
	Options unsafe.Pointer // the program's OrtSessionOptions, or nil
	// NeedsOptions says that default options would not have the effect of none.
	NeedsOptions bool
	Footprint    Footprint // nil if the load changes nothing of the program's
}

// An EndLoad is told how each attempt at a load ended, and returns the error which the
// program should see.
type EndLoad func(session uintptr, err error) (again bool, _ error)

// A loader says where a slot that creates a session has its arguments. The first is
// always the environment, so zero means none.
type loader struct {
	path, size, options, out int
	needsOptions             bool
	consumes                 bool // an attempt may take the weights out of the model
}

func (l loader) hook(c call) bool {
	if c.first() {
		options, end, err := handler.BeginLoad(l.describe(c))
		if err == nil {
			c.frame.arguments[l.options] = C.uintptr_t(uintptr(options))
			c.remember(end)
		}
		return c.proceed(err)
	}
	var session uintptr
	if c.frame.result == 0 {
		session = *(*uintptr)(c.pointer(l.out))
	}
	end := recall[EndLoad](&c.frame.memo)
	err := c.err()
	again, verdict := end(session, err)
	if c.replace(err, verdict); again {
		c.remember(end)
	}
	return c.retry(again)
}

func (l loader) describe(c call) Load {
	load := Load{Library: c.lib, Options: c.pointer(l.options), NeedsOptions: l.needsOptions}
	if l.path != 0 {
		load.Path = capi.GoPath(c.pointer(l.path))
	}
	if l.size != 0 {
		load.Size = int64(c.word(l.size))
	}
	if l.consumes {
		load.Footprint = unknown
	}
	return load
}

// unknown is the footprint of a call that may have changed anything.
func unknown() (read, written []span.Span) {
	all := []span.Span{{End: ^uintptr(0)}}
	return all, all
}

func releaseSession(c call) bool {
	if c.first() {
		c.remember(handler.Release(c.word(0)))
	} else {
		recall[func()](&c.frame.memo)()
	}
	return c.first()
}
