package vm

import (
	"syscall"

	"golang.org/x/sys/unix"
)

const readWrite = unix.PROT_READ | unix.PROT_WRITE

func mmap(addr, size uintptr, prot, flags int) (uintptr, syscall.Errno) {
	p, err := unix.MmapPtr(-1, 0, Pointer(addr), size, prot, flags|unix.MAP_PRIVATE|unix.MAP_ANON)
	return uintptr(p), errno(err)
}

// Map returns zeroed, writable memory.
func Map(size uintptr) (uintptr, syscall.Errno) { return mmap(0, size, readWrite, 0) }

// Unmap returns what [Map] or [Reserve] gave.
func Unmap(addr, size uintptr) syscall.Errno { return errno(unix.MunmapPtr(Pointer(addr), size)) }

// Reserve returns inaccessible addresses.
func Reserve(size uintptr) (uintptr, syscall.Errno) { return mmap(0, size, unix.PROT_NONE, 0) }

// Commit makes reserved addresses usable.
func Commit(addr, size uintptr) syscall.Errno {
	return errno(unix.Mprotect(Bytes(addr, uint64(size)), readWrite))
}

// Decommit turns committed addresses back into reserved ones.
func Decommit(addr, size uintptr) syscall.Errno {
	_, errno := mmap(addr, size, unix.PROT_NONE, unix.MAP_FIXED)
	return errno
}
