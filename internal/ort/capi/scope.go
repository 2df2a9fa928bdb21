package capi

// #include <stdlib.h>
// #include "scope.h"
import "C"

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/pool"
)

// A Scope charges what ORT allocates on one thread to a set of meters. ORT could
// instead be given an allocator for each session, but only by replacing the
// environment's while others may be reading it, and that could not tell one
// session's concurrent runs apart.
//
// The zero Scope charges no one.
type Scope struct{ c *C.ortshim_scope }

// NewScope returns a scope with a meter for each of some pools.
func NewScope(meters map[*pool.Pool]pool.Meter) (Scope, error) {
	s := Scope{&zeroed[C.ortshim_scope](1)[0]}
	for p, meter := range meters {
		index, err := scopeIndex(p)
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
	outer := C.ortshim_swap_scope(s.c)
	defer C.ortshim_swap_scope(outer)
	return f()
}

// InScope reports whether the caller is inside [Scope.Do].
func InScope() bool { return C.ortshim_in_scope() != 0 }

// Close frees the scope, but not its meters.
func (s Scope) Close() { C.free(unsafe.Pointer(s.c)) }

var scoped struct {
	sync.Mutex
	pools []*pool.Pool
}

// scopeIndex returns the place of p's meter in every scope.
func scopeIndex(p *pool.Pool) (int, error) {
	scoped.Lock()
	defer scoped.Unlock()
	if !slices.Contains(scoped.pools, p) {
		if len(scoped.pools) == C.ORTSHIM_MAX_POOLS {
			return 0, fmt.Errorf("use %s: ONNX Runtime can be given at most %d pools", p.Provider().Info(), len(scoped.pools))
		}
		scoped.pools = append(scoped.pools, p)
	}
	return slices.Index(scoped.pools, p), nil
}
