package capi

/*
#include "abi_session.h"

// Every session is created here.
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
)

// A Model is the file at Path or, if that is empty, Bytes.
type Model struct {
	Path  string
	Bytes []byte
}

// A SessionConfig says how to create a session.
type SessionConfig struct {
	Base       unsafe.Pointer // this Library's OrtSessionOptions to start from a copy of, or nil
	Entries    map[string]string
	Threads    int // within one operator; zero keeps Base's
	PatternOff bool
	// Finish, if set, has the last word on the OrtSessionOptions.
	Finish func(options unsafe.Pointer) error
}

// A Session is an OrtSession, with what its model declares.
type Session struct {
	// Inputs ends with Defaults more ports, for the initializers that a run may
	// override.
	Inputs, Outputs []Port
	Defaults        int
	Metadata        Metadata

	lib                     *Library
	session                 *C.OrtSession
	inputNames, outputNames []*C.char
}

// NewSession loads a model. It keeps nothing of model.Bytes.
func (l *Library) NewSession(model Model, config SessionConfig) (*Session, error) {
	path, err := nativePath(model.Path)
	if err != nil {
		return nil, err
	}
	options, err := l.newOptions(config)
	if err != nil {
		return nil, err
	}
	defer C.ortshim_ReleaseSessionOptions(l.api, options)
	bytes := unsafe.Pointer(unsafe.SliceData(model.Bytes))
	if bytes != nil {
		if err := l.addEntry(options, "session.use_ort_model_bytes_directly", "0"); err != nil {
			return nil, err
		}
	}
	var created *C.OrtSession
	if err := l.check(C.ortshim_create_session(l.api, l.env, path, bytes, C.size_t(len(model.Bytes)), options, &created)); err != nil {
		return nil, err
	}
	s := &Session{lib: l, session: created}
	if err := errors.Join(s.readPorts(), s.readMetadata()); err != nil {
		s.Release()
		return nil, err
	}
	return s, nil
}

// Release releases the session, once its calls have been. Outputs outlive it.
func (s *Session) Release() {
	C.ortshim_ReleaseSession(s.lib.api, s.session)
	for _, name := range append(s.inputNames, s.outputNames...) {
		C.free(unsafe.Pointer(name))
	}
}

// nativePath returns path as a string of ORTCHAR_T, or nil if it is empty.
func nativePath(path string) (unsafe.Pointer, error) {
	narrow, err := syscall.BytePtrFromString(path) // refuses a NUL
	switch {
	case err != nil || path == "":
		return nil, err
	case C.sizeof_ORTCHAR_T == 2:
		return unsafe.Pointer(&utf16.Encode([]rune(path + "\x00"))[0]), nil
	}
	return unsafe.Pointer(narrow), nil
}

func (l *Library) newOptions(config SessionConfig) (options *C.OrtSessionOptions, err error) {
	if config.Base != nil {
		err = l.check(C.ortshim_CloneSessionOptions(l.api, (*C.OrtSessionOptions)(config.Base), &options))
	} else {
		err = l.check(C.ortshim_CreateSessionOptions(l.api, &options))
	}
	if err != nil {
		return nil, err
	}
	for key, value := range config.Entries {
		err = errors.Join(err, l.addEntry(options, key, value))
	}
	if config.Threads != 0 {
		err = errors.Join(err, l.check(C.ortshim_SetIntraOpNumThreads(l.api, options, C.int(config.Threads))))
	}
	if config.PatternOff {
		err = errors.Join(err, l.check(C.ortshim_DisableMemPattern(l.api, options)))
	}
	if err == nil && config.Finish != nil {
		err = config.Finish(unsafe.Pointer(options))
	}
	if err != nil {
		C.ortshim_ReleaseSessionOptions(l.api, options)
		return nil, err
	}
	return options, nil
}

func (l *Library) addEntry(options *C.OrtSessionOptions, key, value string) error {
	k, v := C.CString(key), C.CString(value)
	defer C.free(unsafe.Pointer(k))
	defer C.free(unsafe.Pointer(v))
	return l.check(C.ortshim_AddSessionConfigEntry(l.api, options, k, v))
}
