package capi

// #include "abi_ep.h"
import "C"

import (
	"strings"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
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

// NewStatus returns a new OrtStatus, made through the OrtApi at an address.
func NewStatus(api uintptr, code int, text string) unsafe.Pointer {
	message := C.CString(text)
	defer C.free(unsafe.Pointer(message))
	return unsafe.Pointer(C.ortshim_CreateStatus((*C.OrtApi)(vm.Pointer(api)), C.OrtErrorCode(code), message))
}
