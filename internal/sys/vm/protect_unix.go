//go:build unix

package vm

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Unprotect makes a library's constant data writable, until restore is called.
func Unprotect(addr, size uintptr) (restore func(), err error) {
	if writable, err := isWritable(addr); writable || err != nil { // then it may share its pages with variables
		return func() {}, err
	}
	offset := addr % uintptr(os.Getpagesize())
	pages := Bytes(addr-offset, uint64(size+offset))
	return func() { _ = unix.Mprotect(pages, unix.PROT_READ) }, os.NewSyscallError("mprotect", unix.Mprotect(pages, readWrite))
}

// isWritable has the kernel copy a byte on to itself, which fails cleanly where
// a store would crash.
func isWritable(addr uintptr) (bool, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return false, err
	}
	defer r.Close()
	defer w.Close()
	if _, err = w.Write(Bytes(addr, 1)); err == nil {
		_, err = r.Read(Bytes(addr, 1))
	}
	if errors.Is(err, unix.EFAULT) {
		return false, nil
	}
	return err == nil, err
}
