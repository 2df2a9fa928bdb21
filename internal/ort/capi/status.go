package capi

// #include "abi_core.h"
import "C"

import "strings"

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
