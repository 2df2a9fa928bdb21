// Package provider is the contract between ortshim and a device.
//
// A provider supplies mechanics only: how to get memory from the driver and
// how to move bytes. Reuse, limits, range checks and tensor logic are written
// once, above it. So a provider may assume that every size is above zero and
// that every range lies inside memory that it handed out.
//
// [Provider] is all that a device must implement. Optional interfaces, such as
// [Pager], let it do better.
package provider

import (
	"errors"

	"github.com/ortshim/go-ortshim/memoryinfo"
)

var (
	// ErrOutOfMemory reports that the device cannot supply the memory now.
	ErrOutOfMemory = errors.New("out of memory")
	// ErrUnsupported reports that the device can never do what was asked.
	ErrUnsupported = errors.ErrUnsupported
)

// An Addr is an address in a device's memory. Arithmetic within one allocation
// is valid everywhere; dereferencing is valid only where the provider's Info
// is host-accessible.
type Addr uintptr

// A Layout is what a device's kernels expect of every block.
type Layout struct {
	// Align is a power of two, at least 16, that divides the block's address.
	Align uint64
	// Pad is how many bytes past the block's end must be readable.
	Pad uint64
}

// A Provider supplies one kind of memory on one device. It is safe for
// concurrent use.
//
// Operations take effect in the order of their calls. Read and Write are done
// with the caller's slice when they return; the others may still be queued on
// the device until Synchronize.
type Provider interface {
	// Info names the memory.
	Info() memoryinfo.Info
	// Layout returns the device's rules for blocks.
	Layout() Layout

	// Alloc takes uninitialised memory straight from the system, obeying
	// Layout. Exhaustion wraps ErrOutOfMemory.
	Alloc(size uint64) (Addr, error)
	// Free returns what Alloc gave for the same size, once queued work is done
	// with it.
	Free(addr Addr, size uint64) error

	// Read copies len(dst) bytes from the device to the host.
	Read(dst []byte, src Addr) error
	// Write copies len(src) bytes from the host to the device.
	Write(dst Addr, src []byte) error
	// Copy copies between two ranges of this memory that do not overlap.
	Copy(dst, src Addr, size uint64) error
	// Fill sets every byte of a range to value.
	Fill(dst Addr, size uint64, value byte) error
	// Synchronize waits for all queued work.
	Synchronize() error
}
