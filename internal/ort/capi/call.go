package capi

/*
#include "abi_session.h"
#include "scope.h"

typedef struct {
  const char **names;
  OrtValue **values;
  size_t count;
} ortshim_list;

typedef struct {
  const OrtApi *api;
  OrtSession *session;
  OrtRunOptions *options;
  ortshim_list inputs, outputs;
} ortshim_call;

// Every run passes through here. As integers, the addresses are spared cgo's
// search for Go pointers, of which they have none.
static inline OrtStatus *ortshim_run(uintptr_t address, uintptr_t scope) {
  const ortshim_call *c = (const ortshim_call *)address;
  ortshim_scope *outer = ortshim_swap_scope((ortshim_scope *)scope);
  OrtStatus *status = ortshim_Run(c->api, c->session, c->options, c->inputs.names, (const OrtValue *const *)c->inputs.values,
                                  c->inputs.count, c->outputs.names, c->outputs.count, c->outputs.values);
  ortshim_swap_scope(outer);
  return status;
}
*/
import "C"

import (
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/scope"
	"github.com/ortshim/go-ortshim/internal/sys/cmem"
)

// A Call is the arguments of a run, in C memory, to be filled again and again.
// It owns none of the values. Only Terminate may overlap its other methods.
type Call struct {
	session *Session
	c       *C.ortshim_call
}

// NewCall returns an empty call.
func (s *Session) NewCall() (*Call, error) {
	l := s.lib
	var options *C.OrtRunOptions
	if err := l.check(C.ortshim_CreateRunOptions(l.api, &options)); err != nil {
		return nil, err
	}
	const fatalOnly = 4 // a failure is returned, so ORT need not print it too
	if err := l.check(C.ortshim_RunOptionsSetRunLogSeverityLevel(l.api, options, fatalOnly)); err != nil {
		C.ortshim_ReleaseRunOptions(l.api, options)
		return nil, err
	}
	c := cmem.New[C.ortshim_call]()
	*c = C.ortshim_call{api: l.api, session: s.session, options: options,
		inputs: newList(len(s.Inputs)), outputs: newList(len(s.Outputs))}
	return &Call{s, c}, nil
}

func newList(capacity int) C.ortshim_list {
	return C.ortshim_list{names: &cmem.Slice[*C.char](capacity + 1)[0], values: &cmem.Slice[Value](capacity + 1)[0]}
}

// Reset empties the call.
func (c *Call) Reset() { c.c.inputs.count, c.c.outputs.count = 0, 0 }

// AddInput gives the session's input number port a value.
func (c *Call) AddInput(port int, v Value) { add(&c.c.inputs, c.session.inputNames, port, v) }

// AddOutput asks for the session's output number port. ORT writes it into v, or
// allocates it if v is nil.
func (c *Call) AddOutput(port int, v Value) { add(&c.c.outputs, c.session.outputNames, port, v) }

func add(list *C.ortshim_list, names []*C.char, port int, v Value) {
	unsafe.Slice(list.names, len(names))[list.count] = names[port]
	unsafe.Slice(list.values, len(names))[list.count] = v
	list.count++
}

// Run runs the session, which allocates within a scope. If it fails, ORT has allocated no output.
func (c *Call) Run(within scope.Scope) error {
	if status := C.ortshim_run(C.uintptr_t(uintptr(unsafe.Pointer(c.c))), C.uintptr_t(uintptr(within.Pointer()))); status != nil {
		return c.session.lib.check(status)
	}
	return nil
}

// Output hands over the value that Run allocated for the nth output added.
func (c *Call) Output(n int) Value {
	values := unsafe.Slice(c.c.outputs.values, c.c.outputs.count)
	v := values[n]
	values[n] = nil
	return v
}

// Terminate fails the run in progress at its next operator, and all later ones
// until Resume.
func (c *Call) Terminate() {
	_ = c.session.lib.check(C.ortshim_RunOptionsSetTerminate(c.c.api, c.c.options)) // it only sets a flag
}

// Resume undoes Terminate.
func (c *Call) Resume() {
	_ = c.session.lib.check(C.ortshim_RunOptionsUnsetTerminate(c.c.api, c.c.options)) // it only clears a flag
}

// Release frees the call.
func (c *Call) Release() {
	C.ortshim_ReleaseRunOptions(c.c.api, c.c.options)
	for _, list := range []C.ortshim_list{c.c.inputs, c.c.outputs} {
		C.free(unsafe.Pointer(list.names))
		C.free(unsafe.Pointer(list.values))
	}
	C.free(unsafe.Pointer(c.c))
}
