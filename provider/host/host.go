// Package host provides ordinary host memory.
package host

import (
	"fmt"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/internal/vm"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/provider"
)

// ORT's CPU kernels expect blocks aligned for AVX-512, and its arm64 quantised
// GEMM reads up to 30 bytes past the end of one.
const (
	align = 64
	pad   = 32
)

// A Provider is the host's [provider.Provider] and [provider.Pager].
type Provider struct {
	paging provider.Paging
}

// New returns a provider fitted to the process's present resource limits.
func New() *Provider { return &Provider{paging: pagingFor(vm.Accounting())} }

// Info returns [memoryinfo.Host].
func (*Provider) Info() memoryinfo.Info { return memoryinfo.Host }

// Layout returns what ORT's CPU kernels expect of a block.
func (*Provider) Layout() provider.Layout { return provider.Layout{Align: align, Pad: pad} }

// Alloc maps memory straight from the operating system.
func (*Provider) Alloc(size uint64) (provider.Addr, error) {
	mapped := max(size, size+pad) // an overflowing size is refused below
	addr, errno := vm.Map(uintptr(mapped))
	if errno != 0 {
		return 0, fmt.Errorf("map %s: %w (%w)", bytesize.Format(size), provider.ErrOutOfMemory, errno)
	}
	vm.Advise(addr, uintptr(mapped), size >= provider.PageSize)
	return provider.Addr(addr), nil
}

// Free unmaps what Alloc gave.
func (*Provider) Free(addr provider.Addr, size uint64) error {
	if errno := vm.Unmap(uintptr(addr), uintptr(size+pad)); errno != 0 {
		return fmt.Errorf("unmap %s at %#x: %w", bytesize.Format(size), addr, errno)
	}
	return nil
}

// Read copies from src into dst.
func (*Provider) Read(dst []byte, src provider.Addr) error {
	copy(dst, vm.Bytes(uintptr(src), uint64(len(dst))))
	return nil
}

// Write copies src to dst.
func (*Provider) Write(dst provider.Addr, src []byte) error {
	copy(vm.Bytes(uintptr(dst), uint64(len(src))), src)
	return nil
}

// Copy copies size bytes from src to dst.
func (p *Provider) Copy(dst, src provider.Addr, size uint64) error {
	return p.Write(dst, vm.Bytes(uintptr(src), size))
}

// Fill sets size bytes at dst to value.
func (*Provider) Fill(dst provider.Addr, size uint64, value byte) error {
	b := vm.Bytes(uintptr(dst), size)
	if value == 0 {
		clear(b)
		return nil
	}
	b[0] = value
	for done := 1; done < len(b); done *= 2 {
		copy(b[done:], b[:done])
	}
	return nil
}

// Synchronize returns at once: the host queues nothing.
func (*Provider) Synchronize() error { return nil }
