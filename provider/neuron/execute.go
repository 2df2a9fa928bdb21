package neuron

import (
	"fmt"
	"slices"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/provider"
)

// Execute runs the model, and returns once it has written the outputs. Each set
// holds exactly the tensors that the model names, on the model's core.
func (m *Model) Execute(inputs, outputs *TensorSet) error {
	var held []*Tensor
	defer func() {
		for _, t := range held {
			_ = t.Close() // it cannot fail
		}
	}()
	take := func(side string, ports []port, set *TensorSet) (handles []tensorHandle, err error) {
		if want, got := namesOf(ports), set.Names(); !slices.Equal(want, got) {
			return nil, fmt.Errorf("%w: the %ss are %q, not %q", ErrMismatch, side, want, got)
		}
		for _, p := range ports {
			t, err := set.Get(p.Name)
			if err != nil {
				return nil, err
			}
			held, handles = append(held, t), append(handles, t.storage.handle)
			if t.storage.core != m.core || t.Size() != p.Size || t.Type() != p.Type && p.Type != dtype.Undefined {
				return nil, fmt.Errorf("%w: %s %s should be %d bytes of %s on %s", ErrMismatch, side, t, p.Size, p.Type, m.core)
			}
		}
		return handles, nil
	}

	in, err := take("input", m.inputs, inputs)
	if err != nil {
		return m.failure(err)
	}
	out, err := take("output", m.outputs, outputs)
	if err != nil {
		return m.failure(err)
	}
	return m.failure(m.execute(in, out))
}

func namesOf(ports []port) []string {
	names := make([]string, len(ports))
	for i, p := range ports {
		names[i] = p.Name
	}
	slices.Sort(names)
	return names
}

// ExecuteAt is [Model.Execute] on addresses in the core's [Memory], in the order
// of [Model.Inputs] and [Model.Outputs]. It allocates no device memory.
func (m *Model) ExecuteAt(inputs, outputs []provider.Addr) error {
	if len(inputs) != len(m.inputs) || len(outputs) != len(m.outputs) {
		return m.failure(fmt.Errorf("%w: it has %d inputs and %d outputs, not %d and %d",
			ErrMismatch, len(m.inputs), len(m.outputs), len(inputs), len(outputs)))
	}
	// libnrt wants each tensor to have exactly its size, so the slabs are sliced.
	handles := make([]tensorHandle, 0, 16)
	defer func() {
		for _, slice := range handles {
			m.core.runtime.freeTensor(slice)
		}
	}()
	for _, side := range [...]struct {
		ports []port
		addrs []provider.Addr
	}{{m.inputs, inputs}, {m.outputs, outputs}} {
		for i, p := range side.ports {
			slice, err := m.core.memory.slice(side.addrs[i], p.Size, p.cName)
			if err != nil {
				return m.failure(fmt.Errorf("tensor %q: %w", p.Name, err))
			}
			handles = append(handles, slice)
		}
	}
	return m.failure(m.execute(handles[:len(inputs)], handles[len(inputs):]))
}

func (m *Model) execute(inputs, outputs []tensorHandle) error {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.handle == nil {
		return ErrClosed
	}
	r := m.core.runtime
	in, err := r.setOf(m.inputs, inputs)
	if err != nil {
		return err
	}
	defer r.freeSet(in)
	out, err := r.setOf(m.outputs, outputs)
	if err != nil {
		return err
	}
	defer r.freeSet(out)
	return r.executeModel(m.handle, in, out)
}

// setOf returns a set of libnrt's, which the tensors must outlive.
func (r *Runtime) setOf(ports []port, tensors []tensorHandle) (setHandle, error) {
	set, err := r.allocateSet()
	if err != nil {
		return nil, err
	}
	for i, t := range tensors {
		if err := r.addTensor(set, ports[i].cName, t); err != nil {
			r.freeSet(set)
			return nil, err
		}
	}
	return set, nil
}

func (m *Model) failure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("execute a model on %s: %w", m.core, err)
}
