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

// Resident always fails: only Linux has the limits that need it.
func Resident(uintptr, uint64) (uint64, syscall.Errno) { return 0, syscall.ENOSYS }

// Anonymous returns zero, for the same reason.
func Anonymous(int) int64 { return 0 }

// ScratchFile always fails, for the same reason.
func ScratchFile(uint64) (int, error) { return -1, errors.ErrUnsupported }
