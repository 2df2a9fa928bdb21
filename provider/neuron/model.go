package neuron

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ortshim/go-ortshim/dtype"
)

// A TensorInfo describes an input or output of a model.
type TensorInfo struct {
	Name  string
	Type  dtype.Type // Undefined where libnrt does not say
	Shape []int
	Size  int // in bytes
}

// A Model is a NEFF loaded on a core. It is safe for concurrent use.
type Model struct {
	core            *Core
	inputs, outputs []port

	mu     sync.RWMutex // executions read-lock it
	handle modelHandle  // nil once closed
}

type port struct {
	TensorInfo
	cName cName
}

// Load loads a NEFF, the output of AWS's compiler. It does not keep the slice.
func (c *Core) Load(neff []byte) (*Model, error) {
	m, err := c.load(neff)
	if err != nil {
		return nil, fmt.Errorf("load a NEFF of %d bytes on %s: %w", len(neff), c, err)
	}
	return m, nil
}

func (c *Core) load(neff []byte) (*Model, error) {
	if len(neff) == 0 {
		return nil, errors.New("it is empty")
	}
	if err := c.runtime.Claim(); err != nil {
		return nil, err
	}
	handle, err := c.runtime.loadModel(neff, c.info.ID())
	if errors.Is(err, StatusInvalid) {
		return nil, fmt.Errorf("%w; it may be damaged, or compiled for another kind of instance", err)
	} else if err != nil {
		return nil, err
	}
	inputs, outputs, err := c.runtime.describeModel(handle)
	if err != nil {
		return nil, errors.Join(err, c.runtime.unloadModel(handle))
	}
	return &Model{core: c, handle: handle, inputs: portsOf(inputs), outputs: portsOf(outputs)}, nil
}

func portsOf(infos []TensorInfo) []port {
	ports := make([]port, len(infos))
	for i, info := range infos {
		ports[i] = port{info, newCName(info.Name)}
	}
	return ports
}

// Inputs describes the model's inputs, in libnrt's order.
func (m *Model) Inputs() []TensorInfo { return infosOf(m.inputs) }

// Outputs describes the model's outputs, in libnrt's order.
func (m *Model) Outputs() []TensorInfo { return infosOf(m.outputs) }

func infosOf(ports []port) []TensorInfo {
	infos := make([]TensorInfo, len(ports))
	for i, p := range ports {
		infos[i] = p.TensorInfo
		infos[i].Shape = slices.Clone(p.Shape)
	}
	return infos
}

// Close waits for executions to finish, and unloads the model. If that fails, it
// may be called again.
func (m *Model) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.handle == nil {
		return nil
	}
	if err := m.core.runtime.unloadModel(m.handle); err != nil {
		return fmt.Errorf("unload a model from %s: %w", m.core, err)
	}
	m.handle = nil
	return nil
}
