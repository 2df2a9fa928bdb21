package vm

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// Map returns zeroed, writable memory.
func Map(size uintptr) (uintptr, syscall.Errno) {
	addr, err := windows.VirtualAlloc(0, size, windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	return addr, errno(err)
}

// Unmap returns what [Map] or [Reserve] gave.
func Unmap(addr, _ uintptr) syscall.Errno {
	return errno(windows.VirtualFree(addr, 0, windows.MEM_RELEASE))
}

// Reserve returns inaccessible addresses.
func Reserve(size uintptr) (uintptr, syscall.Errno) {
	addr, err := windows.VirtualAlloc(0, size, windows.MEM_RESERVE, windows.PAGE_NOACCESS)
	return addr, errno(err)
}

// Commit makes reserved addresses usable.
func Commit(addr, size uintptr) syscall.Errno {
	_, err := windows.VirtualAlloc(addr, size, windows.MEM_COMMIT, windows.PAGE_READWRITE)
	return errno(err)
}

// Decommit turns committed addresses back into reserved ones.
func Decommit(addr, size uintptr) syscall.Errno {
	return errno(windows.VirtualFree(addr, size, windows.MEM_DECOMMIT))
}

// Unprotect makes a library's constant data writable, until restore is called.
func Unprotect(addr, size uintptr) (restore func(), err error) {
	var old uint32
	err = windows.VirtualProtect(addr, size, windows.PAGE_READWRITE, &old)
	return func() { _ = windows.VirtualProtect(addr, size, old, &old) }, err
}
