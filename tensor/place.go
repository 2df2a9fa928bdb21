package tensor

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/vm"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
)

// A place says where some bytes are, and does not own them.
//
// Memory that the host can reach is only ever touched by the CPU, so this
// package leaves no work queued on it.
type place struct {
	pool   *pool.Pool // the pool for this kind of memory, or nil for the host's
	addr   provider.Addr
	remote bool   // only the provider can reach it
	bytes  []byte // unless remote
}

func placeAt(p *pool.Pool, addr provider.Addr, size int) place {
	at := place{pool: p, addr: addr, remote: !infoOf(p).HostAccessible()}
	if !at.remote {
		at.bytes = vm.Bytes(uintptr(addr), uint64(size))
	}
	return at
}

func placeOf[T dtype.Element](data []T) place {
	first := unsafe.SliceData(data)
	return place{
		addr:  provider.Addr(uintptr(unsafe.Pointer(first))),
		bytes: unsafe.Slice((*byte)(unsafe.Pointer(first)), len(data)*int(unsafe.Sizeof(*first))),
	}
}

func infoOf(p *pool.Pool) memoryinfo.Info {
	if p == nil {
		return memoryinfo.Host
	}
	return p.Provider().Info()
}

func orHost(p *pool.Pool) (*pool.Pool, error) {
	if p == nil {
		return pool.Host()
	}
	return p, nil
}

func (p *place) provider() provider.Provider { return p.pool.Provider() }

func (p *place) plus(offset int) provider.Addr { return p.addr + provider.Addr(offset) }

// sameSpace reports whether the addresses of p and q can be compared.
func (p *place) sameSpace(q *place) bool {
	return p.remote == q.remote && (!p.remote || p.pool == q.pool)
}

// errNoScratch reports a copy that failed before it wrote to its destination.
var errNoScratch = errors.New("no memory to stage the copy in")

// withScratch lends use some uninitialised memory from a pool. It is off the Go
// heap, so staging a copy makes no garbage.
func withScratch(from *pool.Pool, size int, use func(scratch place) error) error {
	source, err := orHost(from)
	if err != nil {
		return err
	}
	addr, err := source.Alloc(uint64(size))
	if err != nil {
		return fmt.Errorf("%w: %w", errNoScratch, err)
	}
	err = use(placeAt(from, addr, size))
	if freeErr := source.Free(addr); err == nil {
		return freeErr
	}
	return err
}
