package host

import (
	"runtime"
	"syscall"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/provider"
)

// ORT's threads call the pager's methods with no goroutine. They cannot build
// an error there, so each refusal is ErrOutOfMemory.

func pagingFor(limits vm.Limits) provider.Paging {
	// Under ulimit -v, addresses are as scarce as memory, and the rest of the
	// process needs them too.
	span := min(16<<30, limits.Addresses/128)
	return provider.Paging{
		Span:         max(span&^(provider.PageSize-1), provider.PageSize),
		MoveSpan:     limits.MovablePages * provider.PageSize,
		Freestanding: runtime.GOOS == "linux",
	}
}

// Paging returns the pager's traits.
func (p *Provider) Paging() provider.Paging { return p.paging }

// Reserve takes addresses that no memory backs.
func (*Provider) Reserve(size uint64) (provider.Addr, error) {
	addr, errno := vm.Reserve(uintptr(size))
	return provider.Addr(addr), refusal(errno)
}

// Unreserve returns what Reserve gave.
func (*Provider) Unreserve(addr provider.Addr, size uint64) error {
	return refusal(vm.Unmap(uintptr(addr), uintptr(size)))
}

// Commit backs pages with huge pages, or with small ones if they are sparse.
func (*Provider) Commit(addr provider.Addr, size uint64, sparse bool) error {
	vm.Advise(uintptr(addr), uintptr(size), !sparse)
	return refusal(vm.Commit(uintptr(addr), uintptr(size)))
}

// Decommit returns pages to the operating system.
func (*Provider) Decommit(addr provider.Addr, size uint64) error {
	return refusal(vm.Decommit(uintptr(addr), uintptr(size)))
}

// Move remaps a page, which costs about a tenth of faulting a new one.
func (*Provider) Move(dst, src provider.Addr) error {
	return refusal(vm.Move(uintptr(dst), uintptr(src), provider.PageSize))
}

func refusal(errno syscall.Errno) error {
	if errno != 0 {
		return provider.ErrOutOfMemory
	}
	return nil
}
