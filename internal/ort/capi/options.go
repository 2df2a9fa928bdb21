package capi

// #include "abi_hooks.h"
import "C"

import (
	"unsafe"
)

// Options are an OrtSessionOptions.
type Options struct {
	Library *Library
	Pointer unsafe.Pointer
}

func (o Options) c() *C.OrtSessionOptions { return (*C.OrtSessionOptions)(o.Pointer) }

// NewOptions returns a copy of an OrtSessionOptions, or the defaults for nil. The
// caller must release them.
func (l *Library) NewOptions(base unsafe.Pointer) (Options, error) {
	var (
		options *C.OrtSessionOptions
		err     error
	)
	if base != nil {
		err = l.check(C.ortshim_CloneSessionOptions(l.api, (*C.OrtSessionOptions)(base), &options))
	} else {
		err = l.check(C.ortshim_CreateSessionOptions(l.api, &options))
	}
	return Options{l, unsafe.Pointer(options)}, err
}

// Release frees the options.
func (o Options) Release() { C.ortshim_ReleaseSessionOptions(o.Library.api, o.c()) }

// Entry returns a config entry, if it is set.
func (o Options) Entry(key string) (value string, set bool) {
	l, k := o.Library, C.CString(key)
	defer C.free(unsafe.Pointer(k))
	var size C.size_t
	if l.check(C.ortshim_GetSessionConfigEntry(l.api, o.c(), k, nil, &size)) != nil {
		return "", false
	}
	text := make([]C.char, size)
	err := l.check(C.ortshim_GetSessionConfigEntry(l.api, o.c(), k, &text[0], &size))
	return C.GoString(&text[0]), err == nil
}

// SetEntry sets a config entry. ORT warns of one that is set twice, so an entry
// that has the value already is left alone.
func (o Options) SetEntry(key, value string) error {
	if current, set := o.Entry(key); set && current == value {
		return nil
	}
	k, v := C.CString(key), C.CString(value)
	defer C.free(unsafe.Pointer(k))
	defer C.free(unsafe.Pointer(v))
	return o.Library.check(C.ortshim_AddSessionConfigEntry(o.Library.api, o.c(), k, v))
}

// SetThreads sets how many threads work on one operator.
func (o Options) SetThreads(n int) error {
	return o.Library.check(C.ortshim_SetIntraOpNumThreads(o.Library.api, o.c(), C.int(n)))
}

// DisableMemPattern turns ORT's memory pattern off.
func (o Options) DisableMemPattern() error {
	return o.Library.check(C.ortshim_DisableMemPattern(o.Library.api, o.c()))
}

// SetSequential has a session's operators run on the thread that calls Run.
func (o Options) SetSequential() error {
	return o.Library.check(C.ortshim_SetSessionExecutionMode(o.Library.api, o.c(), C.ORT_SEQUENTIAL))
}

// OptionsFromModel is the environment variable that, when it is 1, makes ORT take a
// session's options from the model and drop those that it is given.
const OptionsFromModel = "ORT_LOAD_CONFIG_FROM_MODEL"

var optionsFromModel = C.CString(OptionsFromModel)

// DropsOptions reads that variable as ORT will. Go's copy of it may be stale.
func DropsOptions() bool { return C.GoString(C.getenv(optionsFromModel)) == "1" }
