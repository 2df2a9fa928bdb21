package tensor

import (
	"unsafe"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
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
