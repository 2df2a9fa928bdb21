package ortshim

import (
	"fmt"
	"sync"

	"github.com/ortshim/go-ortshim/tensor"
)

// A lender lends out scratch objects, one to each concurrent call, and so knows
// when its owner can be destroyed.
//
// Invariant: destroy is called exactly once, when the lender is closed and
// nothing is on loan.
type lender[T any] struct {
	create  func() (T, error)
	destroy func(all []T)

	mu     sync.Mutex
	idle   []T
	busy   int
	closed bool
}

// borrow fails with [tensor.ErrClosed] after close.
func (l *lender[T]) borrow() (item T, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed { // then idle belongs to finish
		return item, errSessionClosed
	}
	if last := len(l.idle) - 1; last >= 0 {
		item, l.idle = l.idle[last], l.idle[:last]
	} else if item, err = l.create(); err != nil {
		return item, err
	}
	l.busy++
	return item, nil
}

func (l *lender[T]) giveBack(item T) {
	l.mu.Lock()
	l.idle = append(l.idle, item)
	l.busy--
	last := l.closed && l.busy == 0
	l.mu.Unlock()
	if last {
		l.finish()
	}
}

// close does not wait for loans, and does nothing the second time.
func (l *lender[T]) close() {
	l.mu.Lock()
	last := !l.closed && l.busy == 0
	l.closed = true
	l.mu.Unlock()
	if last {
		l.finish()
	}
}

func (l *lender[T]) finish() {
	l.destroy(l.idle)
	l.idle = nil
}

var errSessionClosed = fmt.Errorf("the session is %w", tensor.ErrClosed)
