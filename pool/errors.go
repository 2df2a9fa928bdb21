package pool

import (
	"errors"
	"fmt"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/pool/internal/heap"
	"github.com/ortshim/go-ortshim/provider"
)

var (
	// ErrOverLimit reports a block that does not fit under the limit of its pool
	// or [Account]. Such an error also matches [provider.ErrOutOfMemory].
	ErrOverLimit = errors.New("over the limit")
	// ErrStopped reports a request under a [Meter] that has been stopped.
	ErrStopped = errors.New("its work has been stopped")
	// ErrBadFree reports a free of something other than a live block.
	ErrBadFree = errors.New("not a live block")
	// ErrOverrun reports that a poisoned block, now freed, had been written past
	// its end.
	ErrOverrun = errors.New("written past its end")
	// ErrClosed reports an allocation from a closed pool.
	ErrClosed = errors.New("the pool is closed")
)

// A LimitError is how the pool says which limit refused a block. It matches
// [ErrOverLimit] and [provider.ErrOutOfMemory].
type LimitError struct {
	error
	Whose Owner
}

func (e *LimitError) Unwrap() error { return e.error }

// An Owner is who has a limit.
type Owner int

// The owners.
const (
	OfAccount Owner = iota
	OfPool
	OfBacker
)

// OverLimit returns a [LimitError]. The detail goes on from "over the limit of".
func OverLimit(whose Owner, limit uint64, detail string) error {
	return &LimitError{fmt.Errorf("%w: %w of %s %s", provider.ErrOutOfMemory, ErrOverLimit, bytesize.Format(limit), detail), whose}
}

// explain returns the error for a request with the given size or address.
func (p *Pool) explain(status heap.Status, arg uint64, meter *heap.Meter) error {
	if status == heap.OK {
		return nil
	}
	info := p.provider.Info()
	var cause error
	switch status {
	case heap.NotLive:
		return fmt.Errorf("free %#x on %s: %w (a double free, or an address inside a block)", arg, info, ErrBadFree)
	case heap.Foreign:
		return fmt.Errorf("free %#x on %s: %w (foreign to this pool, or freed long ago)", arg, info, ErrBadFree)
	case heap.Overrun:
		return fmt.Errorf("free %#x on %s: the block was %w", arg, info, ErrOverrun)
	case heap.OverAccount:
		account := p.gate.Account(meter.Account)
		cause = OverLimit(OfAccount, account.Limit, fmt.Sprintf("for the session (%s in use); release tensors or raise the limit", bytesize.Format(account.InUse)))
	case heap.Short:
		cause = *p.denial.Load()
	case heap.Stopped:
		cause = ErrStopped
	case heap.Closed:
		cause = ErrClosed
	case heap.TooLarge:
		cause = fmt.Errorf("%w: no block may exceed %s; check the shape", provider.ErrOutOfMemory, bytesize.Format(MaxSize))
	case heap.OverLimit:
		stats := p.Stats()
		cause = OverLimit(OfPool, p.Settings().Limit, fmt.Sprintf("(%s in use, on %d pages of %s); release tensors or raise the limit",
			bytesize.Format(stats.InUse), stats.Committed/provider.PageSize, bytesize.Format(provider.PageSize)))
	default:
		if cause = p.pager.lastRefusal(); errors.Is(cause, provider.ErrOutOfMemory) { // and not a broken device
			cause = fmt.Errorf("%w (%s in use); release tensors or use a smaller input", cause, bytesize.Format(p.Stats().InUse))
		}
	}
	return fmt.Errorf("allocate %s on %s: %w", bytesize.Format(arg), info, cause)
}
