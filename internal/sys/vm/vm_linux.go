package vm

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	hugePage  = 2 << 20
	readWrite = unix.PROT_READ | unix.PROT_WRITE
)

func mmap(addr, size, prot, flags uintptr) (uintptr, syscall.Errno) {
	const noFile = ^uintptr(0)
	addr, _, errno := syscall.RawSyscall6(unix.SYS_MMAP, addr, size, prot, flags|unix.MAP_PRIVATE|unix.MAP_ANON, noFile, 0)
	return addr, errno
}

// Map returns zeroed, writable memory.
func Map(size uintptr) (uintptr, syscall.Errno) { return mmap(0, size, readWrite, 0) }

// Unmap returns what [Map] or [Reserve] gave.
func Unmap(addr, size uintptr) syscall.Errno {
	_, _, errno := syscall.RawSyscall6(unix.SYS_MUNMAP, addr, size, 0, 0, 0, 0)
	return errno
}

// Reserve returns inaccessible addresses, aligned for huge pages. They cost no
// memory, even under strict overcommit.
func Reserve(size uintptr) (uintptr, syscall.Errno) {
	start, errno := mmap(0, size+hugePage, unix.PROT_NONE, 0)
	if errno != 0 {
		return 0, errno
	}
	head := -start & (hugePage - 1)
	if head != 0 {
		_ = Unmap(start, head) // a failure wastes only addresses
	}
	_ = Unmap(start+head+size, hugePage-head)
	return start + head, 0
}

// Commit makes reserved addresses usable. This is where the kernel refuses a
// size that it could never back.
func Commit(addr, size uintptr) syscall.Errno {
	_, _, errno := syscall.RawSyscall6(unix.SYS_MPROTECT, addr, size, readWrite, 0, 0, 0)
	return errno
}

// Decommit turns committed addresses back into reserved ones. Mapping them
// afresh, unlike madvise, also merges the mappings that [Move] has split.
func Decommit(addr, size uintptr) syscall.Errno {
	_, errno := mmap(addr, size, unix.PROT_NONE, unix.MAP_FIXED)
	return errno
}

// Advise asks for huge pages, or for none. The kernel may ignore it.
func Advise(addr, size uintptr, huge bool) {
	advice := uintptr(unix.MADV_NOHUGEPAGE)
	if huge {
		advice = unix.MADV_HUGEPAGE
	}
	_, _, _ = syscall.RawSyscall6(unix.SYS_MADVISE, addr, size, advice, 0, 0, 0)
}

// Move hands the memory at src, which must lie within one mapping, to the
// reserved addresses at dst. Src stays mapped, but empty. It needs Linux 5.7.
func Move(dst, src, size uintptr) syscall.Errno {
	const flags = unix.MREMAP_MAYMOVE | unix.MREMAP_FIXED | unix.MREMAP_DONTUNMAP
	_, _, errno := syscall.RawSyscall6(unix.SYS_MREMAP, src, size, size, flags, dst, 0)
	if errno == unix.ENOMEM {
		// The kernel may have unmapped dst before it ran short. Plug the hole;
		// this fails harmlessly if there is none.
		_, _ = mmap(dst, size, unix.PROT_NONE, unix.MAP_FIXED_NOREPLACE)
	}
	return errno
}

// Resident returns how many bytes of the pages that a range touches are in memory.
// It fails if any of them is not mapped.
func Resident(addr uintptr, size uint64) (bytes uint64, errno syscall.Errno) {
	var states [4096]byte
	page := uintptr(syscall.Getpagesize())
	for at, end := addr&^(page-1), addr+uintptr(size); at < end; at += uintptr(len(states)) * page {
		pages := min((end-at+page-1)/page, uintptr(len(states)))
		if _, _, errno = syscall.RawSyscall(unix.SYS_MINCORE, at, pages*page, uintptr(unsafe.Pointer(&states))); errno != 0 {
			return 0, errno
		}
		for _, state := range states[:pages] {
			bytes += uint64(state&1) * uint64(page)
		}
	}
	return bytes, 0
}
