package plugin

// #include "tables.h"
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/tensor"
)

// A Computation is one run of a [Kernel]. Inputs and outputs are numbered as in
// its [capi.Node]. Their addresses are in its pool, and valid until Compute returns.
type Computation struct {
	kernel  *kernel
	context *C.OrtKernelContext

	staged       []value               // made here, for tensors that ORT keeps elsewhere or not at all
	uploads      map[int]provider.Addr // those that are inputs, by the fused node's index
	results, due []value               // those that are outputs, and where each belongs
}

func (k *kernel) compute(context *C.OrtKernelContext) error {
	c := &Computation{kernel: k, context: context}
	defer func() {
		for _, v := range c.staged {
			C.ortshim_ReleaseValue(k.lib.api, v)
		}
	}()
	if err := k.Compute(c); err != nil {
		return err
	}
	return k.copyValues(c.due, c.results)
}

// Input returns an input, with its shape appended to scratch.
func (c *Computation) Input(i int, scratch []int) (capi.Contents, error) {
	k, l := c.kernel, c.kernel.lib
	if k.inputs[i] < 0 {
		return capi.Contents{}, fmt.Errorf("input %d is omitted", i)
	}
	var v value
	if err := l.check(C.ortshim_KernelContext_GetInput(l.api, c.context, C.size_t(k.inputs[i]), &v)); err != nil {
		return capi.Contents{}, err
	}
	in, err := l.Inspect(capi.Value(unsafe.Pointer(v)), scratch)
	if err != nil || in.Memory == k.kind() {
		return in, err
	}
	in.Memory = k.kind()
	in.Addr, err = c.upload(k.inputs[i], v, in)
	return in, err
}

// upload copies an input to the device, once however often the node names it.
// ORT does that for a graph's inputs, but leaves a CPU node's output on the host.
func (c *Computation) upload(index int, v value, in capi.Contents) (provider.Addr, error) {
	if addr, done := c.uploads[index]; done {
		return addr, nil
	}
	staged, addr, err := c.stage(in.Type, in.Shape)
	if err == nil {
		err = c.kernel.copyValues([]value{staged}, []value{v})
	}
	if err != nil {
		return 0, err
	}
	if c.uploads == nil {
		c.uploads = map[int]provider.Addr{}
	}
	c.uploads[index] = addr
	return addr, nil
}

// Output returns where to write an output. Call it once for each, with the type
// that the node declares.
func (c *Computation) Output(i int, typ dtype.Type, shape []int) (provider.Addr, error) {
	k, l := c.kernel, c.kernel.lib
	if k.outputs[i] < 0 {
		_, addr, err := c.stage(typ, shape)
		return addr, err
	}
	var v value
	if err := l.check(C.ortshim_KernelContext_GetOutput(l.api, c.context, C.size_t(k.outputs[i]), dims(shape), C.size_t(len(shape)), &v)); err != nil {
		return 0, err
	}
	size, _ := tensor.SizeOf(typ, shape...) // zero if it has none
	switch out, err := k.locate(v); {
	case err != nil:
		return 0, err
	case out.Size != size:
		return 0, fmt.Errorf("the model gives output %d a type other than %s", i, typ)
	case out.Device.Memory == k.pool:
		return out.Addr, nil
	}
	staged, addr, err := c.stage(typ, shape)
	c.results, c.due = append(c.results, staged), append(c.due, v)
	return addr, err
}

// stage makes a tensor in the pool. It goes through the allocator, so that the
// run is charged for it like any other.
func (c *Computation) stage(typ dtype.Type, shape []int) (value, provider.Addr, error) {
	l := c.kernel.lib
	if typ.Bits() == 0 { // ORT would construct strings in memory that it cannot reach
		return nil, 0, fmt.Errorf("put %s on %s: %w", typ, c.kernel.kind(), provider.ErrUnsupported)
	}
	var v value
	if err := l.check(C.ortshim_CreateTensorAsOrtValue(l.api, c.kernel.allocator, dims(shape), C.size_t(len(shape)), C.ONNXTensorElementDataType(typ), &v)); err != nil {
		return nil, 0, err
	}
	c.staged = append(c.staged, v)
	made, err := c.kernel.locate(v)
	return v, made.Addr, err
}

// dims relies on int having 64 bits, as the pool does.
func dims(shape []int) *C.int64_t { return (*C.int64_t)(unsafe.Pointer(unsafe.SliceData(shape))) }
