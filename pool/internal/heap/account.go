package heap

import (
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/internal/tlsf"
)

// An Account sums the blocks of one owner, such as a session. It lives outside
// the Go heap, and must outlast them.
type Account struct {
	InUse, Peak, Weights, Allocs uint64
	Limit                        uint64 // on InUse
	Suspended                    uint64 // the part of Weights whose pages are away

	parked      tlsf.List // see suspend.go
	parkedBytes uint64
}

// An AccountRef is the address of an Account, or zero.
type AccountRef uintptr

func (ref AccountRef) get() *Account { return (*Account)(vm.Pointer(uintptr(ref))) }

// An AccountQuery is the argument of OpAccount.
type AccountQuery struct {
	Of   AccountRef
	Copy Account
}

// A Meter follows one piece of work, such as a run. The blocks that it allocates
// are charged to its account, whoever frees them.
type Meter struct {
	Account AccountRef
	// Held is the bytes allocated less the bytes freed under this meter, and
	// Peak the most that it has been.
	Held, Peak int64
	// Stopped makes every request under the meter fail.
	Stopped bool

	// Thread, unless it is zero, is the only one that can reach the blocks which the work
	// has now. The work is then known by a number: see fork.go.
	Thread, Number uintptr
	listed         bool
	next           meterRef
}

func (m *Meter) fits(size uint64) bool {
	return m == nil || m.Account.get().InUse+size <= m.Account.get().Limit
}

func (m *Meter) charge(size, weight uint64) {
	m.Held += int64(size)
	m.Peak = max(m.Peak, m.Held)
	a := m.Account.get()
	a.Allocs++
	a.InUse += size
	a.Peak = max(a.Peak, a.InUse)
	a.Weights += weight
}
