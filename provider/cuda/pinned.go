package cuda

import (
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/cuda/internal/driver"
)

// pinned is the provider of page-locked host memory. The CPU does its copies.
type pinned struct {
	provider.Direct
	gpu  *GPU
	info memoryinfo.Info

	mu    sync.RWMutex
	sizes map[provider.Addr]uint64 // of what Alloc gave; mostly a pool's few slabs
}

func newPinned(g *GPU, ordinal int) *pinned {
	info, _ := memoryinfo.New(memoryinfo.CUDAPinned, ordinal) // the GPU's own number is valid
	return &pinned{gpu: g, info: info, sizes: map[provider.Addr]uint64{}}
}

func (p *pinned) Info() memoryinfo.Info { return p.info }

func (p *pinned) Alloc(size uint64) (provider.Addr, error) {
	if size > maxSize {
		return 0, driver.Exhausted("cuMemHostAlloc")
	}
	addr, err := p.gpu.context.AllocHost(size + p.Layout().Pad)
	if err != nil {
		return 0, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sizes[addr] = size
	return addr, nil
}

func (p *pinned) Free(addr provider.Addr, _ uint64) error {
	return p.gpu.afterWork(func() error {
		p.mu.Lock() // held while the address may pass to another Alloc
		defer p.mu.Unlock()
		err := p.gpu.context.FreeHost(addr)
		if err == nil {
			delete(p.sizes, addr)
		}
		return err
	})
}

// find returns the address of b if it lies in this memory, and so needs no
// staging.
func (p *pinned) find(b []byte) (provider.Addr, bool) {
	addr := provider.Addr(uintptr(unsafe.Pointer(unsafe.SliceData(b))))
	p.mu.RLock()
	defer p.mu.RUnlock()
	for base, size := range p.sizes {
		if addr >= base && uint64(addr-base)+uint64(len(b)) <= size {
			return addr, true
		}
	}
	return 0, false
}

func (p *pinned) Synchronize() error { return p.gpu.stream.Synchronize() }

// The pool's lock is held here. That cannot deadlock, because ORT frees pinned
// memory from a stream callback only when it comes from one of its own arenas.
func (p *pinned) Fence() error { return p.Synchronize() }
