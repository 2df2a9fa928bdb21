// Package host provides ordinary host memory.
package host

import (
	"fmt"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/provider"
)

// A Provider is the host's [provider.Provider] and [provider.Pager].
type Provider struct {
	provider.Direct
	paging provider.Paging
}

// New returns a provider fitted to the process's present resource limits.
func New() *Provider { return &Provider{paging: pagingFor(vm.Accounting())} }

// Info returns [memoryinfo.Host].
func (*Provider) Info() memoryinfo.Info { return memoryinfo.Host }

// Alloc maps memory straight from the operating system.
func (p *Provider) Alloc(size uint64) (provider.Addr, error) {
	mapped := max(size, size+p.Layout().Pad) // an overflowing size is refused below
	addr, errno := vm.Map(uintptr(mapped))
	if errno != 0 {
		return 0, fmt.Errorf("map %s: %w (%w)", bytesize.Format(size), provider.ErrOutOfMemory, errno)
	}
	vm.Advise(addr, uintptr(mapped), size >= provider.PageSize)
	return provider.Addr(addr), nil
}

// Free unmaps what Alloc gave.
func (p *Provider) Free(addr provider.Addr, size uint64) error {
	if errno := vm.Unmap(uintptr(addr), uintptr(size+p.Layout().Pad)); errno != 0 {
		return fmt.Errorf("unmap %s at %#x: %w", bytesize.Format(size), addr, errno)
	}
	return nil
}
