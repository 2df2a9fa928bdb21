// Package allocator presents a pool to ORT as an OrtAllocator.
//
// A request that the pool serves goes from C straight to the pool's door. Only a
// refusal, a bad free and a query of the statistics come to this package's Go.
package allocator

// #cgo CFLAGS: -fexceptions -I${SRCDIR}/../capi -I${SRCDIR}/../scope -I${SRCDIR}/../../sys/fork -I${SRCDIR}/../../sys/foreign
// #include "allocator.h"
import "C"

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/ort/scope"
	"github.com/ortshim/go-ortshim/internal/sys/cmem"
	"github.com/ortshim/go-ortshim/internal/sys/dl"
	_ "github.com/ortshim/go-ortshim/internal/sys/foreign" // for the C files
	"github.com/ortshim/go-ortshim/internal/sys/fork"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

// An Allocator is one pool's OrtAllocator in one copy of ORT. It lasts as long as
// the process.
type Allocator struct {
	pair
	c *C.ortshim_allocator
}

type pair struct {
	lib  *capi.Library
	pool *pool.Pool
}

var (
	byPair, byAddress sync.Map // of *Allocator
	// ofHost has the address of each ORT's allocator for the host.
	ofHost = fork.NewMap[capi.Base, uintptr]("host allocators")

	// These are two, because ORT may ask a plugin for an allocator while it holds the
	// lock that registering one waits for.
	making, registering sync.Mutex
)

// A forked child's sessions go on calling the parent's allocators.
func init() {
	for base, address := range ofHost.All() {
		lib, _ := capi.At(base) // the parent had both
		host, _ := pool.Host()
		remember(&Allocator{pair{lib, host}, (*C.ortshim_allocator)(vm.Pointer(address))})
	}
}

func remember(a *Allocator) {
	byAddress.Store(a.c, a)
	byPair.Store(a.pair, a)
}

// For returns the allocator over a pool.
func For(lib *capi.Library, p *pool.Pool) (*Allocator, error) {
	if a, ok := byPair.Load(pair{lib, p}); ok {
		return a.(*Allocator), nil
	}
	memory := p.Provider().Info()
	info, err := lib.MemoryInfo(memory)
	if err != nil {
		return nil, err
	}
	index, err := scope.Index(p)
	if err != nil {
		return nil, err
	}
	if lib.Thrower == 0 {
		return nil, fmt.Errorf("%q hides its C++ runtime, so a failed allocation would crash it; use a standard build", lib.Path)
	}
	making.Lock()
	defer making.Unlock()
	if a, ok := byPair.Load(pair{lib, p}); ok {
		return a.(*Allocator), nil
	}
	a, entry := &Allocator{pair{lib, p}, cmem.New[C.ortshim_allocator]()}, p.CEntry()
	*a.c = C.ortshim_allocator{
		vtable:        C.ortshim_allocator_vtable,
		call:          (*[0]byte)(entry.Call),
		context:       entry.Context,
		alloc:         C.uintptr_t(entry.Alloc),
		reserve:       C.uintptr_t(entry.Reserve),
		free:          C.uintptr_t(entry.Free),
		trim:          C.uintptr_t(entry.Trim),
		forked:        C.uintptr_t(entry.Forked),
		index:         C.uintptr_t(index),
		ordinary_door: p.Door() == pool.Ordinary,
		api:           (*C.OrtApi)(vm.Pointer(lib.API)),
		info:          (*C.OrtMemoryInfo)(unsafe.Pointer(info)),
		throw_error:   (*[0]byte)(vm.Pointer(lib.Thrower)),
	}
	if index == 0 {
		ofHost.Store(lib.Base, uintptr(a.Pointer()))
	}
	remember(a)
	return a, nil
}

// Pointer returns the OrtAllocator.
func (a *Allocator) Pointer() unsafe.Pointer { return unsafe.Pointer(a.c) }

// Register makes a pool the allocator of its kind of memory for every later
// session that uses the environment's allocators. It displaces any other, and does
// nothing if the pool is in place already.
func Register(lib *capi.Library, p *pool.Pool) error {
	a, err := For(lib, p)
	if err != nil {
		return err
	}
	registering.Lock()
	defer registering.Unlock()
	memory := p.Provider().Info()
	current, err := lib.EnvAllocator(memory)
	if err == nil && current != a.Pointer() { // registering again would disturb sessions that are being created
		err = lib.RegisterAllocator(a.Pointer())
	}
	if err != nil {
		return fmt.Errorf("register the %s allocator with %q: %w", memory, lib.Path, err)
	}
	return nil
}

// CheckVacant fails if the environment's allocator for the host is one that the
// program wrote, and so neither ours nor one of ORT's, or if ours cannot be made.
func CheckVacant(lib *capi.Library, host *pool.Pool) error {
	a, err := For(lib, host)
	if err != nil {
		return err
	}
	current, err := lib.EnvAllocator(memoryinfo.Host)
	if err != nil || current == nil || current == a.Pointer() {
		return err
	}
	if owner := dl.PathOf(uintptr(unsafe.Pointer((*C.OrtAllocator)(current).Alloc))); owner != lib.Path {
		return fmt.Errorf("the program has registered its own allocator, from %q", owner)
	}
	return nil
}
