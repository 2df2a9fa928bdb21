package tensor

import (
	"runtime"
	"unsafe"

	"github.com/ortshim/go-ortshim/provider"
)

// A Lease keeps the memory of a tensor or buffer alive, even if that is closed,
// while foreign code uses its address. Taking and releasing one allocates
// nothing.
//
// A Lease is a value for one goroutine. Of its copies, release only one.
type Lease struct {
	mem   *memory
	start int
}

// Lease leases the tensor's memory, from its first element.
func (t *Tensor) Lease() (Lease, error) {
	if err := t.holdFor("use"); err != nil {
		return Lease{}, err
	}
	return Lease{t.mem, t.start()}, nil
}

// Lease leases the buffer's memory.
func (b *Buffer) Lease() (Lease, error) {
	if err := b.holdRange("use", 0, 0); err != nil {
		return Lease{}, err
	}
	return Lease{mem: b.mem}, nil
}

// Addr returns the address of the first byte. It is zero after Release, and may
// be if there are no bytes.
func (l Lease) Addr() provider.Addr {
	if l.mem == nil {
		return 0
	}
	return l.mem.plus(l.start)
}

// Pin pins the memory if it is a Go slice's, as cgo requires before C may keep
// its address beyond one call. Other memory needs no pin, and gets none.
func (l Lease) Pin(pinner *runtime.Pinner) {
	if l.mem != nil && l.mem.kind == Borrowed && len(l.mem.bytes) > 0 {
		pinner.Pin(unsafe.SliceData(l.mem.bytes))
	}
}

// Release ends the lease. It does nothing the second time, or to the zero Lease.
func (l *Lease) Release() {
	if m := l.mem; m != nil {
		l.mem = nil
		m.drop()
	}
}
