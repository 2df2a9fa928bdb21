// Package scope says on whose behalf a thread allocates.
package scope

// #include "scope.h"
import "C"

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/cmem"
	"github.com/ortshim/go-ortshim/pool"
)

// A Scope charges what ORT allocates on one thread to a set of meters. ORT could
// instead be given an allocator for each session, but only by replacing the
// environment's while others may be reading it, and that could not tell one
// session's concurrent runs apart.
//
// The zero Scope charges no one.
type Scope struct{ c *C.ortshim_scope }

// New returns a scope with a meter for each of some pools.
func New(meters map[*pool.Pool]pool.Meter) (Scope, error) {
	s := Scope{cmem.New[C.ortshim_scope]()}
	for p, meter := range meters {
		index, err := Index(p)
		if err != nil {
			s.Close()
			return Scope{}, err
		}
		s.c.meters[index] = C.uintptr_t(meter)
	}
	return s, nil
}

// Do calls f within the scope.
func (s Scope) Do(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer s.Enter().Enter()
	return f()
}

// Enter puts the calling thread in the scope, and returns the one that it was in.
// The goroutine must be locked to its thread, as it is when C has called it.
func (s Scope) Enter() (outer Scope) { return Scope{C.ortshim_swap_scope(s.c)} }

// Current returns the calling thread's scope.
func Current() Scope { return Scope{C.ortshim_get_scope()} }

// Entered reports whether the calling thread is in a scope.
func Entered() bool { return Current() != Scope{} }

// Pointer returns the ortshim_scope.
func (s Scope) Pointer() unsafe.Pointer { return unsafe.Pointer(s.c) }

// Close frees the scope, but not its meters.
func (s Scope) Close() { cmem.Free(s.c) }

var scoped struct {
	sync.Mutex
	pools []*pool.Pool
}

// Index returns the place of p's meter in every scope. The host's is zero, so a
// forked child agrees with its parent.
func Index(p *pool.Pool) (int, error) {
	scoped.Lock()
	defer scoped.Unlock()
	if scoped.pools == nil {
		host, _ := pool.Host() // with none, the place stays empty
		scoped.pools = []*pool.Pool{host}
	}
	if !slices.Contains(scoped.pools, p) {
		if len(scoped.pools) == C.ORTSHIM_MAX_POOLS {
			return 0, fmt.Errorf("use %s: ONNX Runtime can be given at most %d pools", p.Provider().Info(), len(scoped.pools))
		}
		scoped.pools = append(scoped.pools, p)
	}
	return slices.Index(scoped.pools, p), nil
}
