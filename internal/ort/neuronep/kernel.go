package neuronep

import (
	"fmt"
	"slices"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/ort/plugin"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/neuron"
	"github.com/ortshim/go-ortshim/tensor"
)

// A kernel runs one NEFF.
type kernel struct {
	*neuron.Model
	inputs, outputs []binding // in the model's order
}

// A binding joins a tensor of the NEFF to a value of the node. Its type and shape
// make exactly the tensor's size.
type binding struct {
	name  string
	index int // among the node's inputs or outputs
	typ   dtype.Type
	shape []int
}

// bind pairs the tensors with the ports, each of which has one of names.
func bind(side string, tensors []neuron.TensorInfo, names []string, ports []capi.Port) ([]binding, error) {
	want := make([]string, len(tensors))
	for i, t := range tensors {
		want[i] = t.Name
	}
	if !slices.Equal(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(names))) {
		return nil, fmt.Errorf("the %ss are %q, not %q", side, want, names)
	}
	bindings := make([]binding, len(tensors))
	for i, t := range tensors {
		index := slices.Index(names, t.Name)
		own, declared := valueOf(t), ports[index]
		b := binding{t.Name, index, own.Type, own.Shape}
		// The node may view the bytes in another shape, and know a type that libnrt
		// does not. A scalar cannot be told from a value of unknown rank.
		if t.Type == dtype.Undefined && declared.Type != dtype.Undefined {
			b.typ = declared.Type
		}
		if size, err := tensor.SizeOf(b.typ, declared.Shape...); err == nil && (len(declared.Shape) > 0 || size == t.Size) {
			b.shape = declared.Shape
		}
		size, err := tensor.SizeOf(b.typ, b.shape...)
		if err != nil || size != t.Size || declared.Type != b.typ && declared.Type != dtype.Undefined {
			return nil, fmt.Errorf("%s %q is %s%v (%d bytes), not %s%v", side, t.Name, own.Type, own.Shape, t.Size, declared.Type, declared.Shape)
		}
		bindings[i] = b
	}
	return bindings, nil
}

func (k *kernel) Compute(c *plugin.Computation) error {
	addrs, scratch := make([]provider.Addr, 0, 16), make([]int, 0, 8)
	for _, b := range k.inputs {
		in, err := c.Input(b.index, scratch)
		if err != nil {
			return fmt.Errorf("input %q: %w", b.name, err)
		}
		if in.Type != b.typ || !slices.Equal(in.Shape, b.shape) {
			return fmt.Errorf("input %q: the NEFF was compiled for %s%v, not %s%v", b.name, b.typ, b.shape, in.Type, in.Shape)
		}
		addrs = append(addrs, in.Addr)
	}
	for _, b := range k.outputs {
		addr, err := c.Output(b.index, b.typ, b.shape)
		if err != nil {
			return fmt.Errorf("output %q: %w", b.name, err)
		}
		addrs = append(addrs, addr)
	}
	return k.ExecuteAt(addrs[:len(k.inputs)], addrs[len(k.inputs):])
}
