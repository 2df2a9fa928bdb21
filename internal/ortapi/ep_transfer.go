package ortapi

// #include "ep.h"
import "C"

import (
	"slices"

	"github.com/ortshim/go-ortshim/tensor"
)

// canCopy reports whether a copy is the factory's: between its devices, or
// between one of them and the host.
func (f *factory) canCopy(dst, src *C.OrtMemoryDevice) bool {
	onHost := func(m *C.OrtMemoryDevice) bool {
		return C.ortshim_MemoryDevice_GetDeviceType(f.lib.api, m) == C.OrtMemoryInfoDeviceType_CPU
	}
	ours := func(m *C.OrtMemoryDevice) bool {
		return slices.ContainsFunc(f.devices, func(d *epDevice) bool { return bool(C.ortshim_MemoryDevice_AreEqual(f.lib.api, m, d.memory)) })
	}
	switch toHost, fromHost := onHost(dst), onHost(src); {
	case toHost:
		return !fromHost && ours(src)
	case fromHost:
		return ours(dst)
	}
	return ours(dst) && ours(src)
}

// copyValues copies each of src to its like in dst.
func (f *factory) copyValues(dst, src []Value) error {
	for i := range src {
		from, err := f.bytesOf(src[i])
		if err != nil {
			return err
		}
		to, err := f.bytesOf(dst[i])
		if err != nil {
			return err
		}
		if err := to.CopyFrom(0, from, 0, from.Size()); err != nil {
			return err
		}
	}
	return nil
}

// bytesOf borrows the memory of a tensor. The buffer needs no Close.
func (f *factory) bytesOf(v Value) (*tensor.Buffer, error) {
	var shape [8]int
	c, err := f.lib.Inspect(v, shape[:0])
	if err != nil {
		return nil, err
	}
	memory := tensor.Foreign{Addr: c.Addr}
	if memory.Size, err = tensor.SizeOf(c.Type, c.Shape...); err != nil {
		return nil, err
	}
	if !c.Memory.HostAccessible() {
		d, err := f.device(c.Memory)
		if err != nil {
			return nil, err
		}
		memory.Device.Memory = d.pool
	}
	return tensor.Borrow(memory)
}
