package budget

import (
	"cmp"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/budget/ledger"
	"github.com/ortshim/go-ortshim/internal/sys/cmem"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/pool"
)

// An Account is one session's part of a budget: its blocks, its past needs, and
// any limits of its own. It is safe for concurrent use.
type Account struct {
	Budget *Budget
	Blocks pool.Account
	Limit  int64 // on the blocks; zero for none

	queue   queue // for the limit and the concurrency
	tally   tally
	history *history // in C memory, for a forked child to find
}

// NewAccount opens an account that may hold limit bytes, and have concurrency runs
// at once. Zero allows any number.
func (b *Budget) NewAccount(limit int64, concurrency int) *Account {
	return b.account(b.Pool.NewAccount(uint64(limit)), cmem.New[history](), limit, concurrency)
}

func (b *Budget) account(blocks pool.Account, past *history, limit int64, concurrency int) *Account {
	a := &Account{Budget: b, Blocks: blocks, Limit: limit, history: past}
	a.queue.limit, a.queue.grain, a.queue.most = a, 1, concurrency
	return a
}

func (a *Account) look(own ledger.Work) outlook {
	stats := a.Blocks.Stats()
	return outlookOf(cmp.Or(min(a.Limit, unlimited), unlimited)-int64(stats.InUse), int64(stats.InUse-stats.Weights), own)
}

func (*Account) tell(ledger.Work) {}

// A Place says where an account is.
type Place struct{ Blocks, History uintptr }

// Place returns the account's place.
func (a *Account) Place() Place { return Place{a.Blocks.Address(), uintptr(unsafe.Pointer(a.history))} }

// Inherit returns an account, with no limits of its own, that a forked child's
// parent opened.
func (b *Budget) Inherit(at Place) *Account {
	return b.account(b.Pool.AccountAt(at.Blocks), (*history)(vm.Pointer(at.History)), 0, 0)
}

// Admission says how the work for which this was the first account has fared.
func (a *Account) Admission() Admission { return a.tally.admission(a.queue.length()) }

// Close closes the account, once its runs have been closed.
func (a *Account) Close() {
	a.Blocks.Close()
	cmem.Free(a.history)
}
