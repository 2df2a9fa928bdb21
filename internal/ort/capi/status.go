package capi

// #include "abi_ep.h"
import "C"

import (
	"errors"
	"strings"
	"unsafe"
)

// An Error is a failure that ORT reported.
type Error struct {
	Code    int // an OrtErrorCode
	Message string
}

func (e *Error) Error() string { return e.Message }

// check turns a status into an error, and releases it.
func (l *Library) check(status *C.OrtStatus) error {
	if status == nil {
		return nil
	}
	defer C.ortshim_ReleaseStatus(l.api, status)
	return &Error{
		Code:    int(C.ortshim_GetErrorCode(l.api, status)),
		Message: strings.TrimSpace(C.GoString(C.ortshim_GetErrorMessage(l.api, status))),
	}
}

// Check is check for an OrtStatus that another package holds.
func (l *Library) Check(status unsafe.Pointer) error { return l.check((*C.OrtStatus)(status)) }

// The OrtErrorCodes that ortshim gives.
const (
	CodeFail           = 1
	CodeNotImplemented = 9
	CodeEpFail         = 11
)

// Status returns a new OrtStatus for an error, or nil for none. An [Error] keeps its
// own code. Every release has the first API, and so can be told of a failure.
func (b Base) Status(code int, err error) unsafe.Pointer {
	if err == nil {
		return nil
	}
	if own, ok := errors.AsType[*Error](err); ok {
		code = own.Code
	}
	message := C.CString(err.Error())
	defer C.free(unsafe.Pointer(message))
	return unsafe.Pointer(C.ortshim_CreateStatus(C.ortshim_GetApi(b.c(), 1), C.OrtErrorCode(code), message))
}
