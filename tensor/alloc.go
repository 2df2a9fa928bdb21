package tensor

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
)

// A Kind says where a buffer's memory comes from. Memory straight from the
// system is slow to get, goes back at Close, and is outside the pools' limits
// and statistics.
type Kind uint8

// The kinds. On [CPU], the device's own memory is host memory.
const (
	Borrowed     Kind = iota // someone else's; it cannot be allocated
	HostSystem               // pageable host memory, from the operating system
	PinnedSystem             // pinned host memory, from the driver
	DeviceSystem             // the device's own memory, from the driver
	PinnedPool               // pinned host memory, from Device.Pinned
	DevicePool               // the device's own memory, from Device.Memory
)

// String returns the kind in words, such as "pinned pool".
func (k Kind) String() string {
	names := [...]string{"borrowed", "host", "pinned", "device", "pinned pool", "device pool"}
	if int(k) >= len(names) {
		return "Kind(" + strconv.Itoa(int(k)) + ")"
	}
	return names[k]
}

// A Request describes a buffer to allocate.
type Request struct {
	Size          int    // in bytes
	Kinds         []Kind // in order of preference; at least one
	Name          string // shown in errors and leak reports
	Uninitialized bool   // the memory may hold earlier data in place of zeros
}

// Alloc returns a buffer of the first kind that works. If none does, the error
// lists and wraps the cause of each failure: [provider.ErrUnsupported] for a
// kind that the device lacks, and [provider.ErrOutOfMemory] for one that is
// exhausted.
func (d Device) Alloc(r Request) (*Buffer, error) {
	m, err := d.alloc(r)
	if err != nil {
		return nil, err
	}
	return &Buffer{handle{mem: m}}, nil
}

func (d Device) alloc(r Request) (*memory, error) {
	var cause error
	switch {
	case r.Size < 0:
		cause = fmt.Errorf("%w: the size is negative", ErrRange)
	case len(r.Kinds) == 0:
		cause = errors.New("the request lists no kind of memory")
	default:
		for _, kind := range r.Kinds {
			m, err := d.allocKind(kind, r)
			switch {
			case err == nil:
				return m, nil
			case cause == nil:
				cause = fmt.Errorf("%s: %w", kind, err)
			default:
				cause = fmt.Errorf("%w; then %s: %w", cause, kind, err)
			}
		}
	}
	if r.Name != "" {
		return nil, fmt.Errorf("allocate %d bytes for %s on %s: %w", r.Size, strconv.Quote(r.Name), d, cause)
	}
	return nil, fmt.Errorf("allocate %d bytes on %s: %w", r.Size, d, cause)
}

func (d Device) allocKind(kind Kind, r Request) (*memory, error) {
	source, err := d.poolFor(kind)
	if err != nil {
		return nil, err
	}
	var (
		addr    provider.Addr
		release func() error
	)
	if r.Size > 0 {
		if addr, release, err = take(source, kind, uint64(r.Size)); err != nil {
			return nil, err
		}
	}
	l := label{name: r.Name, size: r.Size, info: infoOf(source)}
	if release != nil {
		l = l.tracked("")
	}
	m := newMemory(placeAt(source, addr, r.Size), l, kind, release)
	if !r.Uninitialized {
		if err := m.fill(0, r.Size, []byte{0}); err != nil {
			return nil, errors.Join(err, m.unref())
		}
	}
	return m, nil
}

// poolFor returns the pool that supplies the kind, or whose provider does.
func (d Device) poolFor(kind Kind) (*pool.Pool, error) {
	switch {
	case kind == HostSystem:
		return pool.Host()
	case kind == DeviceSystem || kind == DevicePool:
		return orHost(d.Memory)
	case (kind == PinnedSystem || kind == PinnedPool) && d.Pinned != nil:
		return d.Pinned, nil
	}
	return nil, provider.ErrUnsupported
}

func take(source *pool.Pool, kind Kind, size uint64) (provider.Addr, func() error, error) {
	if kind == PinnedPool || kind == DevicePool {
		addr, err := source.Alloc(size)
		return addr, func() error { return source.Free(addr) }, err
	}
	addr, err := source.Provider().Alloc(size)
	return addr, func() error { return source.Provider().Free(addr, size) }, err
}
