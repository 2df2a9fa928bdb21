//go:build linux

package main

/*
#include "bridge.h"

// What a step can answer besides an ortshim_status.
enum { ORTSHIM_MUST_WAIT = -1, ORTSHIM_OVER_LIMIT = -2 };

typedef struct {
  uintptr_t start, size;
} ortshim_span;
*/
import "C"

import (
	"context"
	"errors"
	"time"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/engine"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/span"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

// These are the steps of an engine.Work, for the Python package alone. They are no
// part of the API. Each step of one piece of work is taken on the same thread.
//
// A session is known by its key, which is zero for one that is not served.

func current(key C.uintptr_t) *engine.Work { return engine.Find(uintptr(key)).Current() }

// ortshim_binding_load begins a load, which must wait. Choice is the value that its
// options give session.use_env_allocators.
//
//export ortshim_binding_load
func ortshim_binding_load(shim *C.ortshim, path *C.char, size C.size_t, choice *C.char, key *C.uintptr_t) C.ortshim_status {
	return withHandle(shim, func(lib *capi.Library) error {
		if !engine.Accepts(lib, C.GoString(choice)) {
			return nil
		}
		s, _, err := engine.EnterLoad(lib, C.GoString(path), int64(size), memoryinfo.Host)
		if err == nil {
			*key = C.uintptr_t(s.Keep(0))
		}
		return err
	})
}

// ortshim_go_run begins a run. It and ortshim_go_end are called through binding.c.
//
//export ortshim_go_run
func ortshim_go_run(key C.uintptr_t, size, bound C.size_t) C.int {
	switch w, err := engine.Find(uintptr(key)).EnterRun(int64(size), bound != 0); {
	case err != nil:
		return C.int(fail(err))
	case w != nil && !w.Admitted():
		return C.ORTSHIM_MUST_WAIT
	}
	return C.ORTSHIM_OK
}

// ortshim_binding_wait comes back now and then, for Python to handle signals.
//
//export ortshim_binding_wait
func ortshim_binding_wait(key C.uintptr_t) C.int {
	w := current(key)
	if w == nil {
		return C.ORTSHIM_OK
	}
	ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
	defer cancel()
	if errors.Is(w.Wait(ctx), context.DeadlineExceeded) {
		return C.ORTSHIM_MUST_WAIT
	}
	return verdict(w.Err())
}

// ortshim_binding_failed is given an attempt's error, and then the spans that the
// attempt read followed by those that it wrote.
//
//export ortshim_binding_failed
func ortshim_binding_failed(key C.uintptr_t, message *C.char, spans *C.ortshim_span, read, written C.size_t) C.int {
	w := current(key)
	if w == nil {
		return C.ORTSHIM_ERROR_FAILED
	}
	var all []span.Span
	for _, s := range unsafe.Slice(spans, read+written) {
		all = append(all, span.Of(memoryinfo.Host, uintptr(s.start), int(s.size)))
	}
	if w.Retry(errors.New(C.GoString(message)), func() (_, _ []span.Span) { return all[:read], all[read:] }) {
		return C.ORTSHIM_MUST_WAIT
	}
	return verdict(w.Err())
}

func verdict(err error) C.int {
	if err == nil {
		return C.ORTSHIM_OK
	}
	if status := fail(err); !errors.Is(err, pool.ErrOverLimit) {
		return C.int(status)
	}
	return C.ORTSHIM_OVER_LIMIT
}

// ortshim_go_end does nothing if no work has begun.
//
//export ortshim_go_end
func ortshim_go_end(key C.uintptr_t) { engine.Find(uintptr(key)).Leave() }

// ortshim_binding_release follows the release of any session, and the load of one
// that is not served.
//
//export ortshim_binding_release
func ortshim_binding_release(key C.uintptr_t) { engine.Release(uintptr(key))() }

// ortshim_binding_arenas cuts a run's list of arenas down to ORT's part.
//
//export ortshim_binding_arenas
func ortshim_binding_arenas(key, options C.uintptr_t, list *C.char) {
	rest := engine.Find(uintptr(key)).BeginShrink(uintptr(options), C.GoString(list))
	copy(unsafe.Slice((*byte)(unsafe.Pointer(list)), len(rest)+1), rest+"\x00")
}

// ortshim_binding_shrink follows that run, and reports whether to make it again.
//
//export ortshim_binding_shrink
func ortshim_binding_shrink(key, options C.uintptr_t, list, failure *C.char) C.int {
	if engine.Find(uintptr(key)).EndShrink(uintptr(options), C.GoString(list), errors.New(C.GoString(failure))) {
		return 1
	}
	return 0
}
