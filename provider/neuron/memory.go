package neuron

import (
	"fmt"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/internal/rangemap"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/provider"
)

const (
	// align is what AWS's own allocator gives. libnrt states no rule.
	align = 256
	// maxSlab is far above any core's memory, and far below the address space.
	maxSlab = 1 << 42
)

// Memory is a core's [provider.Provider].
//
// libnrt's tensors are handles, but the pool and ONNX Runtime do arithmetic on
// addresses. So each allocation is one tensor, a slab, paired with a range of
// inaccessible host addresses. Invariant: such an address stands for one byte of
// one slab, equals no other pointer in the process, and faults if dereferenced.
type Memory struct {
	core  *Core
	slabs rangemap.Map[tensorHandle]
}

// Core returns the core that the memory belongs to.
func (m *Memory) Core() *Core { return m.core }

// Info names the memory.
func (m *Memory) Info() memoryinfo.Info { return m.core.info }

// Layout returns the rules for blocks.
func (*Memory) Layout() provider.Layout { return provider.Layout{Align: align} }

// Alloc takes a slab from libnrt.
func (m *Memory) Alloc(size uint64) (provider.Addr, error) {
	addr, err := m.alloc(size)
	if err != nil {
		return 0, fmt.Errorf("take %s from %s: %w", bytesize.Format(size), m.core, err)
	}
	return addr, nil
}

func (m *Memory) alloc(size uint64) (provider.Addr, error) {
	if size > maxSlab {
		return 0, provider.ErrOutOfMemory
	}
	slab, err := m.core.allocate(Device, int(size), "ortshim slab")
	if err != nil {
		return 0, err
	}
	base, errno := vm.Reserve(addressesFor(size))
	if errno != 0 {
		m.core.runtime.freeTensor(slab)
		return 0, fmt.Errorf("reserve addresses: %w (%w)", provider.ErrOutOfMemory, errno)
	}
	m.slabs.Add(base, size, slab)
	return provider.Addr(base), nil
}

func addressesFor(size uint64) uintptr {
	return uintptr(size+provider.PageSize-1) &^ (provider.PageSize - 1)
}

// Free returns a slab to libnrt.
func (m *Memory) Free(addr provider.Addr, size uint64) error {
	slab, ok := m.slabs.Remove(uintptr(addr), size)
	if !ok {
		return m.outside(addr, size)
	}
	m.core.runtime.freeTensor(slab)
	_ = vm.Unmap(uintptr(addr), addressesFor(size)) // a failure wastes only addresses
	return nil
}

// Read copies from src into dst.
func (m *Memory) Read(dst []byte, src provider.Addr) error {
	slab, offset, err := m.find(src, uint64(len(dst)))
	if err != nil {
		return err
	}
	return m.core.runtime.readTensor(dst, slab, offset)
}

// Write copies src to dst.
func (m *Memory) Write(dst provider.Addr, src []byte) error {
	slab, offset, err := m.find(dst, uint64(len(src)))
	if err != nil {
		return err
	}
	return m.core.runtime.writeTensor(slab, offset, src)
}

// Copy copies size bytes from src to dst.
func (m *Memory) Copy(dst, src provider.Addr, size uint64) error {
	source, from, err := m.find(src, size)
	if err != nil {
		return err
	}
	target, to, err := m.find(dst, size)
	if err != nil {
		return err
	}
	return m.core.runtime.copyTensor(target, to, source, from, int(size))
}

// Fill sets size bytes at dst to value.
func (m *Memory) Fill(dst provider.Addr, size uint64, value byte) error {
	slab, offset, err := m.find(dst, size)
	if err != nil {
		return err
	}
	return m.core.runtime.fillTensor(slab, offset, int(size), value)
}

// Synchronize returns at once: the calls that ortshim makes queue nothing.
func (*Memory) Synchronize() error { return nil }

// slice returns a new tensor over a range, which the caller frees.
func (m *Memory) slice(addr provider.Addr, size int, name cName) (tensorHandle, error) {
	slab, offset, err := m.find(addr, uint64(size))
	if err != nil {
		return nil, err
	}
	return m.core.runtime.sliceTensor(slab, offset, size, name)
}

// find returns the slab that holds a range. Addresses also come from ONNX
// Runtime, whose caller can label any pointer as Neuron memory.
func (m *Memory) find(addr provider.Addr, size uint64) (slab tensorHandle, offset int, err error) {
	slab, at, ok := m.slabs.Find(uintptr(addr), size)
	if !ok {
		return nil, 0, m.outside(addr, size)
	}
	return slab, int(at), nil
}

func (m *Memory) outside(addr provider.Addr, size uint64) error {
	return fmt.Errorf("%d bytes at %#x are %w: no allocation on %s matches", size, addr, ErrRange, m.core)
}
