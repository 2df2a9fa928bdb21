package plugin

// #include "tables.h"
import "C"

import (
	"fmt"

	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/tensor"
)

// reach returns the device through which the factory can copy a kind of memory.
func (f *factory) reach(m C.ortshim_memory) (device tensor.Device, ok bool) {
	if m.on_host {
		return tensor.CPU, true
	}
	for _, d := range f.devices {
		if kind := d.kind(); int(kind.DeviceType()) == int(m._type) && kind.Vendor() == uint32(m.vendor) && kind.ID() == int(m.id) {
			return tensor.Device{Memory: d.pool}, true
		}
	}
	return tensor.Device{}, false
}

// canCopy reports whether a copy is the factory's: between its devices, or
// between one of them and the host.
func (f *factory) canCopy(dst, src C.ortshim_memory) bool {
	_, to := f.reach(dst)
	_, from := f.reach(src)
	return to && from && !bool(dst.on_host && src.on_host)
}

// locate returns the bytes of a tensor.
func (f *factory) locate(v value) (tensor.Foreign, error) {
	at := C.ortshim_locate(f.lib.api, v)
	if at.status != nil {
		return tensor.Foreign{}, f.lib.check(at.status)
	}
	device, ok := f.reach(at.memory)
	if !ok {
		return tensor.Foreign{}, fmt.Errorf("%s cannot reach a tensor on device %d of vendor %#x", f.Name, at.memory.id, at.memory.vendor)
	}
	return tensor.Foreign{Device: device, Addr: provider.Addr(at.data), Size: int(at.size)}, nil
}

// copyValues copies each of src to its like in dst.
func (f *factory) copyValues(dst, src []value) error {
	for i := range src {
		from, err := f.borrow(src[i])
		if err != nil {
			return err
		}
		to, err := f.borrow(dst[i])
		if err != nil {
			return err
		}
		if err := to.CopyFrom(0, from, 0, from.Size()); err != nil {
			return err
		}
	}
	return nil
}

// borrow returns a buffer over a tensor, which needs no Close.
func (f *factory) borrow(v value) (*tensor.Buffer, error) {
	bytes, err := f.locate(v)
	if err != nil {
		return nil, err
	}
	return tensor.Borrow(bytes)
}
