package providertest

import (
	"errors"
	"fmt"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/provider"
)

// A witness takes a device's complaints in place of a test.
type witness struct {
	testing.TB
	complaints []string
	cleanup    func()
}

func (w *witness) Errorf(format string, args ...any) {
	w.complaints = append(w.complaints, fmt.Sprintf(format, args...))
}

func (w *witness) Cleanup(f func()) { w.cleanup = f }

type everything interface {
	provider.Provider
	provider.Pager
	provider.StridedCopier
}

func TestDeviceCatchesMisuse(t *testing.T) {
	var (
		p     everything
		b, r  provider.Addr // a block of 100 bytes; two pages, the first committed
		along = func(dst, src provider.Addr, a provider.Axis) error {
			return p.CopyStrided(provider.StridedCopy{Dst: dst, Src: src, Width: 2, Rank: 1, Axes: [provider.MaxRank]provider.Axis{a}})
		}
	)
	for name, breach := range map[string]func() error{
		"allocate nothing":        func() error { _, err := p.Alloc(0); return err },
		"free the wrong size":     func() error { return p.Free(b, 99) },
		"free inside a block":     func() error { return p.Free(b+1, 99) },
		"free a reservation":      func() error { return p.Free(r, 2*page) },
		"read nothing":            func() error { return p.Read(nil, b) },
		"read past the padding":   func() error { return p.Read(make([]byte, 101+devicePad), b) },
		"write the padding":       func() error { return p.Write(b+100, []byte{1}) },
		"fill before a block":     func() error { return p.Fill(b-1, 2, 0) },
		"copy with overlap":       func() error { return p.Copy(b, b+9, 10) },
		"touch an absent page":    func() error { return p.Fill(r+page-1, 2, 0) },
		"reserve part of a page":  func() error { _, err := p.Reserve(page + 1); return err },
		"unreserve while backed":  func() error { return p.Unreserve(r, 2*page) },
		"commit twice":            func() error { return p.Commit(r, 2*page, false) },
		"decommit an absent page": func() error { return p.Decommit(r, 2*page) },
		"decommit part of a page": func() error { return p.Decommit(r, page/2) },
		"move onto a backed page": func() error { return p.Move(r, r) },
		"move an absent page":     func() error { return p.Move(r+page, r+page) },
		"stride backwards":        func() error { return along(b+8, r, provider.Axis{N: 2, Dst: -4, Src: 2}) },
		"stride over a run":       func() error { return along(b, r, provider.Axis{N: 2, Dst: 1, Src: 2}) },
		"stride with overlap":     func() error { return along(b, b+2, provider.Axis{N: 2, Dst: 4, Src: 4}) },
		"stride out of a block":   func() error { return along(b, r, provider.Axis{N: 2, Dst: 99, Src: 2}) },
	} {
		t.Run(name, func(t *testing.T) {
			w := &witness{TB: t}
			p = NewDevice(w, Config{Pager: true, Strided: true}).Provider().(everything)
			b, r = block(t, p, make([]byte, 100)), reserve(t, p, 2*page)
			require.NoError(t, p.Commit(r, page, false))
			require.Empty(t, w.complaints)

			require.ErrorIs(t, breach(), errMisuse)
			assert.Len(t, w.complaints, 1)
			assert.NoError(t, p.Decommit(r, page), "a refused call changes no page")
		})
	}
}

func TestDeviceReportsLeaks(t *testing.T) {
	w := &witness{TB: t}
	block(t, NewDevice(w, Config{}).Provider(), make([]byte, 100))
	w.cleanup()
	require.Len(t, w.complaints, 1)
	assert.Contains(t, w.complaints[0], "100 bytes")
}

func TestDeviceMemoryFaultsOnTheHost(t *testing.T) {
	addr := block(t, NewDevice(t, Config{}).Provider(), []byte{1})
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	assert.Panics(t, func() { vm.Bytes(uintptr(addr), 1)[0]++ })
}

func TestDeviceHasOnlyTheInterfacesAskedFor(t *testing.T) {
	for _, config := range []Config{{}, {Pager: true}, {Strided: true}, {Pager: true, Strided: true}} {
		p := NewDevice(t, config).Provider()
		var got Config
		_, got.Pager = p.(provider.Pager)
		_, got.Strided = p.(provider.StridedCopier)
		assert.Equal(t, config, got)
	}
}

func TestDeviceFailsOnDemand(t *testing.T) {
	d, lost := NewDevice(t, Config{Capacity: 100}), errors.New("lost")
	p := d.Provider()
	d.Fail(2, lost)
	assert.Equal(t, []error{nil, lost, nil}, []error{p.Synchronize(), p.Synchronize(), p.Synchronize()})
	assert.Equal(t, 3, d.Calls())

	block(t, p, make([]byte, 100))
	_, err := p.Alloc(1)
	assert.ErrorIs(t, err, provider.ErrOutOfMemory)
}
