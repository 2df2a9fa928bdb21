package hooks

// #include "abi_hooks.h"
import "C"

import (
	"maps"
	"slices"
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/span"
)

// run hooks Run(session, options, names, inputs, count, names, count, outputs).
func run(c call) bool {
	inputs := c.values(3, 4)
	switch {
	case c.first():
		var size int64
		for _, input := range inputs {
			size += c.lib.SpanOf(input).Size()
		}
		return c.beginRun(size, false)
	case c.frame.result == 0: // so that a run that succeeds allocates nothing
		return c.endAttempt(nil)
	}
	return c.endAttempt(func() (read, written []span.Span) { return c.spans(inputs), c.spans(c.values(7, 6)) })
}

// runBound hooks RunWithBinding(session, options, binding).
func runBound(c call) bool {
	switch {
	case c.first():
		var size int64
		inputs, _ := boundTo(c.word(2))
		for _, input := range inputs {
			size += input.Size()
		}
		return c.beginRun(size, true)
	case c.frame.result == 0:
		return c.endAttempt(nil)
	}
	return c.endAttempt(func() (read, written []span.Span) {
		inputs, known := boundTo(c.word(2))
		outputs, err := c.lib.BoundOutputs(c.pointer(2))
		if err != nil || !known {
			return unknown()
		}
		return inputs, outputs
	})
}

func (c call) beginRun(size int64, bound bool) bool {
	return c.proceed(handler.BeginRun(c.word(0), RunOptions(c.word(1)), size, bound)) && c.beginAttempt()
}

func (c call) beginAttempt() bool {
	if end := c.beginShrink(); end != nil {
		c.remember(end)
	}
	return true
}

func (c call) endAttempt(touches Footprint) (again bool) {
	err := c.err()
	if again = c.frame.memo != 0 && recall[EndShrink](&c.frame.memo)(err); !again {
		var verdict error
		again, verdict = handler.EndRun(c.word(0), RunOptions(c.word(1)), err, touches)
		c.replace(err, verdict)
	}
	return c.retry(again) && c.beginAttempt()
}

// values returns an argument that is an array of OrtValues.
func (c call) values(array, count int) []uintptr {
	if c.word(array) == 0 { // that is ORT's to report
		return nil
	}
	return unsafe.Slice((*uintptr)(c.pointer(array)), c.word(count))
}

func (c call) spans(values []uintptr) (spans []span.Span) {
	for _, v := range values {
		spans = append(spans, c.lib.SpanOf(v))
	}
	return spans
}

// bindings has the inputs of each OrtIoBinding that we saw created, by name. ORT
// gives no way to read them back.
var bindings = struct {
	sync.Mutex
	inputs map[uintptr]map[string]span.Span
}{inputs: map[uintptr]map[string]span.Span{}}

func boundTo(binding uintptr) (inputs []span.Span, known bool) {
	bindings.Lock()
	defer bindings.Unlock()
	byName, known := bindings.inputs[binding]
	return slices.Collect(maps.Values(byName)), known
}

// onBinding makes a hook that changes bindings before the original, or else once
// that has succeeded.
func onBinding(before bool, change func(call)) hook {
	return func(c call) bool {
		if before == c.first() && c.frame.result == 0 {
			bindings.Lock()
			defer bindings.Unlock()
			change(c)
		}
		return c.first()
	}
}

var (
	releaseBinding = onBinding(true, func(c call) { delete(bindings.inputs, c.word(0)) })
	clearInputs    = onBinding(true, func(c call) { clear(bindings.inputs[c.word(0)]) })
	createBinding  = onBinding(false, func(c call) { bindings.inputs[*(*uintptr)(c.pointer(1))] = map[string]span.Span{} })
	bindInput      = onBinding(false, func(c call) {
		if inputs, known := bindings.inputs[c.word(0)]; known {
			inputs[C.GoString((*C.char)(c.pointer(1)))] = c.lib.SpanOf(c.word(2))
		}
	})
)
