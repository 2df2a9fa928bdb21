package capi

/*
#include "abi_session.h"

static inline OrtStatus *ortshim_create_session(const OrtApi *api, const OrtEnv *env, const void *path, const void *model,
                                                size_t size, const OrtSessionOptions *options, OrtSession **out) {
  return path ? ortshim_CreateSession(api, env, path, options, out)
              : ortshim_CreateSessionFromArray(api, env, model, size, options, out);
}
*/
import "C"

import (
	"errors"
	"syscall"
	"unicode/utf16"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/onnx"
	"github.com/ortshim/go-ortshim/internal/ort/scope"
)

// A Model is the file at Path or, if that is empty, Bytes.
type Model struct {
	Path  string
	Bytes []byte
}

// A Session is an OrtSession, with what its model declares.
type Session struct {
	// Inputs ends with Defaults more ports, for the initializers that a run may
	// override.
	Inputs, Outputs []Port
	Defaults        int
	Metadata        Metadata

	lib                     *Library
	env                     *C.OrtEnv
	session                 *C.OrtSession
	inputNames, outputNames []*C.char
}

// NewSession loads a model, and may change the options. It keeps nothing of
// model.Bytes.
func (o Options) NewSession(model Model) (*Session, error) {
	l := o.Library
	path, err := NativePath(model.Path)
	if err != nil {
		return nil, err
	}
	bytes := unsafe.Pointer(unsafe.SliceData(model.Bytes))
	if bytes != nil {
		if err := o.SetEntry("session.use_ort_model_bytes_directly", "0"); err != nil {
			return nil, err
		}
	}
	env, err := l.borrowEnv()
	if err != nil {
		return nil, err
	}
	var created *C.OrtSession
	if err := l.check(C.ortshim_create_session(l.api, env, path, bytes, C.size_t(len(model.Bytes)), o.c(), &created)); err != nil {
		C.ortshim_ReleaseEnv(l.api, env)
		return nil, err
	}
	s := &Session{lib: l, env: env, session: created}
	if err := errors.Join(s.readPorts(), s.readMetadata()); err != nil {
		s.Release()
		return nil, err
	}
	return s, nil
}

// Release releases the session, once its calls have been. Outputs outlive it.
func (s *Session) Release() {
	C.ortshim_ReleaseSession(s.lib.api, s.session)
	C.ortshim_ReleaseEnv(s.lib.api, s.env)
	for _, name := range append(s.inputNames, s.outputNames...) {
		C.free(unsafe.Pointer(name))
	}
}

// NativePath returns path as a string of ORTCHAR_T, or nil if it is empty.
func NativePath(path string) (unsafe.Pointer, error) {
	narrow, err := syscall.BytePtrFromString(path) // refuses a NUL
	switch {
	case err != nil || path == "":
		return nil, err
	case C.sizeof_ORTCHAR_T == 2:
		return unsafe.Pointer(&utf16.Encode([]rune(path + "\x00"))[0]), nil
	}
	return unsafe.Pointer(narrow), nil
}

// GoPath is the reverse of NativePath.
func GoPath(path unsafe.Pointer) string {
	if path == nil || C.sizeof_ORTCHAR_T == 1 {
		return C.GoString((*C.char)(path))
	}
	var wide []uint16
	for unit := path; *(*uint16)(unit) != 0; unit = unsafe.Add(unit, 2) {
		wide = append(wide, *(*uint16)(unit))
	}
	return string(utf16.Decode(wide))
}

// Evaluate returns the one output of a graph that has no inputs.
func (o Options) Evaluate(graph onnx.Graph) (Value, error) {
	s, err := o.NewSession(Model{Bytes: graph.Model()})
	if err != nil {
		return nil, err
	}
	defer s.Release()
	call, err := s.NewCall()
	if err != nil {
		return nil, err
	}
	defer call.Release()
	call.AddOutput(0, nil)
	err = call.Run(scope.Scope{})
	return call.Output(0), err
}
