// Package lender lends out scratch objects.
package lender

import (
	"fmt"
	"sync"

	"github.com/ortshim/go-ortshim/tensor"
)

// A Lender lends out scratch objects, one to each concurrent call, and so knows
// when its owner can be destroyed.
//
// Invariant: Destroy is called exactly once, when the lender is closed and
// nothing is on loan.
type Lender[T any] struct {
	Create  func() (T, error)
	Destroy func(all []T)

	mu     sync.Mutex
	idle   []T
	busy   int
	closed bool
}

// Borrow fails with [ErrClosed] after Close.
func (l *Lender[T]) Borrow() (item T, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed { // then idle belongs to finish
		return item, ErrClosed
	}
	if last := len(l.idle) - 1; last >= 0 {
		item, l.idle = l.idle[last], l.idle[:last]
	} else if item, err = l.Create(); err != nil {
		return item, err
	}
	l.busy++
	return item, nil
}

// GiveBack ends a loan.
func (l *Lender[T]) GiveBack(item T) {
	l.mu.Lock()
	l.idle = append(l.idle, item)
	l.busy--
	last := l.closed && l.busy == 0
	l.mu.Unlock()
	if last {
		l.finish()
	}
}

// Close does not wait for loans, and does nothing the second time.
func (l *Lender[T]) Close() {
	l.mu.Lock()
	last := !l.closed && l.busy == 0
	l.closed = true
	l.mu.Unlock()
	if last {
		l.finish()
	}
}

func (l *Lender[T]) finish() {
	l.Destroy(l.idle)
	l.idle = nil
}

// ErrClosed matches [tensor.ErrClosed].
var ErrClosed = fmt.Errorf("the session is %w", tensor.ErrClosed)
