package providertest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/provider"
)

// Config describes a [Device]. The zero Config is the least that a provider can
// be.
type Config struct {
	ID       int    // the device's number
	Capacity uint64 // bytes of memory; zero means 1 GiB
	Pager    bool   // also implement provider.Pager
	Strided  bool   // also implement provider.StridedCopier
}

// A Device is a provider whose memory the host cannot touch: its addresses
// fault, and its bytes are kept elsewhere. It calls itself CUDA memory.
//
// It fails the test on any breach of the provider contract, and if memory or
// addresses are still held when the test ends. New memory is not zero.
type Device struct {
	t      testing.TB
	config Config
	info   memoryinfo.Info

	mu      sync.Mutex
	regions map[provider.Addr]*region
	used    uint64
	calls   int
	failAt  int
	failure error
}

// A region is one block or reservation.
type region struct {
	base     provider.Addr
	size     uint64
	reserved bool
	pages    map[uint64][]byte // the committed ones, by number; nil until touched
}

const (
	devicePad  = 16
	freshBytes = 0xCD
)

var errMisuse = errors.New("breach of the provider contract")

// NewDevice returns a device that lasts for the test.
func NewDevice(t testing.TB, config Config) *Device {
	t.Helper()
	info, err := memoryinfo.New(memoryinfo.CUDA, config.ID)
	if err != nil {
		t.Fatal(err)
	}
	config.Capacity = cmp.Or(config.Capacity, 1<<30)
	d := &Device{t: t, config: config, info: info, regions: map[provider.Addr]*region{}}
	t.Cleanup(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, r := range d.regions {
			t.Errorf("%s: %d bytes at %#x were never given back", info, r.size, r.base)
		}
	})
	return d
}

// Provider returns the device with the optional interfaces that its Config
// asks for.
func (d *Device) Provider() provider.Provider {
	type (
		required = provider.Provider
		paged    struct {
			required
			provider.Pager
		}
	)
	switch base := (core{d}); {
	case d.config.Pager && d.config.Strided:
		return struct {
			paged
			provider.StridedCopier
		}{paged{base, pager{d}}, copier{d}}
	case d.config.Pager:
		return paged{base, pager{d}}
	case d.config.Strided:
		return struct {
			required
			provider.StridedCopier
		}{base, copier{d}}
	default:
		return base
	}
}

// Calls returns how many calls that can fail the device has had.
func (d *Device) Calls() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.calls
}

// Fail makes the nth call from now return err and do nothing. The next is the
// first, and zero cancels a failure that has yet to happen.
func (d *Device) Fail(n int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.failAt, d.failure = d.calls+n, err
}

// call runs one operation under the lock, and reports its misuse.
func (d *Device) call(name string, op func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.calls++; d.calls == d.failAt {
		return d.failure
	}
	err := op()
	if errors.Is(err, errMisuse) {
		d.t.Errorf("%s: %s: %v", d.info, name, err)
	}
	return err
}

func misuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errMisuse, fmt.Sprintf(format, args...))
}

// take makes a region with no page committed.
func (d *Device) take(size uint64, reserved bool) (*region, error) {
	if size == 0 {
		return nil, misuse("the size is zero")
	}
	if size > 1<<46 {
		return nil, fmt.Errorf("%d bytes of addresses: %w", size, provider.ErrOutOfMemory)
	}
	base, errno := vm.Reserve(mapped(size))
	if errno != 0 {
		return nil, fmt.Errorf("%w (%w)", provider.ErrOutOfMemory, errno)
	}
	r := &region{provider.Addr(base), size, reserved, map[uint64][]byte{}}
	d.regions[r.base] = r
	return r, nil
}

// mapped returns how many addresses a region needs.
func mapped(size uint64) uintptr { return uintptr(size+devicePad+page-1) &^ (page - 1) }

// giveBack undoes take.
func (d *Device) giveBack(addr provider.Addr, size uint64, reserved bool) error {
	r := d.regions[addr]
	switch {
	case r == nil || r.reserved != reserved:
		return misuse("%#x was not handed out this way, or has been given back", addr)
	case r.size != size:
		return misuse("%#x has %d bytes, not %d", addr, r.size, size)
	case reserved && len(r.pages) > 0:
		return misuse("%#x still has %d pages committed", addr, len(r.pages))
	}
	delete(d.regions, addr)
	if errno := vm.Unmap(uintptr(addr), mapped(size)); errno != 0 {
		return errno
	}
	return nil
}

func (d *Device) checkRoom(size uint64) error {
	if size > d.config.Capacity-d.used {
		return fmt.Errorf("%d bytes with %d of %d in use: %w", size, d.used, d.config.Capacity, provider.ErrOutOfMemory)
	}
	return nil
}

// find returns the region that holds a range, or holds it with its padding.
func (d *Device) find(addr provider.Addr, size, pad uint64) (r *region, offset uint64, err error) {
	if size == 0 {
		return nil, 0, misuse("the size is zero")
	}
	for _, r := range d.regions {
		if offset = uint64(addr - r.base); offset < r.size+pad && size <= r.size+pad-offset {
			return r, offset, nil
		}
	}
	return nil, 0, misuse("%d bytes at %#x are not within one allocation", size, addr)
}

// pieces returns the bytes behind a range, one slice for each page.
func (d *Device) pieces(addr provider.Addr, size, pad uint64) ([][]byte, error) {
	r, offset, err := d.find(addr, size, pad)
	if err != nil {
		return nil, err
	}
	var all [][]byte
	for end := offset + size; offset < end; offset += page - offset%page {
		number := offset / page
		data, committed := r.pages[number]
		if r.reserved && !committed {
			return nil, misuse("page %d of %#x is not committed", number, r.base)
		}
		if data == nil {
			data = bytes.Repeat([]byte{freshBytes}, int(min(page, r.size+devicePad-number*page)))
			r.pages[number] = data
		}
		all = append(all, data[offset%page:min(page, end-number*page)])
	}
	return all, nil
}

func (d *Device) read(dst []byte, src provider.Addr, pad uint64) error {
	pieces, err := d.pieces(src, uint64(len(dst)), pad)
	for _, piece := range pieces {
		dst = dst[copy(dst, piece):]
	}
	return err
}

func (d *Device) write(dst provider.Addr, src []byte) error {
	pieces, err := d.pieces(dst, uint64(len(src)), 0)
	for _, piece := range pieces {
		src = src[copy(piece, src):]
	}
	return err
}

func (d *Device) copy(dst, src provider.Addr, size uint64) error {
	data := make([]byte, size)
	if err := d.read(data, src, 0); err != nil {
		return err
	}
	return d.write(dst, data)
}

func checkApart(dst, dstEnd, src, srcEnd provider.Addr) error {
	if dst < srcEnd && src < dstEnd {
		return misuse("%#x to %#x overlaps %#x to %#x", dst, dstEnd, src, srcEnd)
	}
	return nil
}
