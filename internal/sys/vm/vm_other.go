//go:build !linux

package vm

import (
	"errors"
	"math"
	"syscall"
)

// Accounting returns the limits now in force.
func Accounting() Limits { return Limits{Addresses: math.MaxUint64} }

// Advise does nothing: only Linux has transparent huge pages.
func Advise(_, _ uintptr, _ bool) {}

// Move always fails: only Linux can move pages.
func Move(_, _, _ uintptr) syscall.Errno { return syscall.ENOSYS }

func errno(err error) syscall.Errno {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno
}
