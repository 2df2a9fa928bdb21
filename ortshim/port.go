package ortshim

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/tensor"
)

// ErrName reports a missing input, or a name that the model does not have. A
// value that does not fit gives [tensor.ErrType] or [tensor.ErrShape].
var ErrName = errors.New("wrong name")

// A Port is an input or output, as the model declares it.
type Port struct {
	Name string `json:"name"`
	// Type is a tensor's element type, [dtype.Sequence] or [dtype.Map].
	Type dtype.Type `json:"type"`
	// Shape is that of the tensor, or of a sequence's items, with -1 for a length
	// that varies. It is empty both for a scalar and for an undeclared rank, which
	// ORT does not tell apart.
	Shape []int `json:"shape"`
	// Symbols has the model's name for each axis, such as "batch", or "".
	Symbols []string `json:"symbols"`
	// Optional means that the value may be nil.
	Optional bool `json:"optional,omitempty"`

	Item  dtype.Type `json:"item,omitempty"`  // of a sequence: an element type, or dtype.Map
	Key   dtype.Type `json:"key,omitempty"`   // of a map, or of a sequence's maps
	Value dtype.Type `json:"value,omitempty"` // likewise
}

// String describes what the port carries: "float32[batch 3 ? ?]".
func (p Port) String() string {
	switch {
	case p.Optional:
		p.Optional = false
		return "optional " + p.String()
	case p.Type == dtype.Sequence:
		p.Type = p.Item
		return "sequence of " + p.String()
	case p.Type == dtype.Map:
		return fmt.Sprintf("map from %s to %s", p.Key, p.Value)
	}
	axes := make([]string, len(p.Shape))
	for axis, n := range p.Shape {
		switch {
		case n >= 0:
			axes[axis] = strconv.Itoa(n)
		case axis < len(p.Symbols) && p.Symbols[axis] != "":
			axes[axis] = strings.Trim(strconv.Quote(p.Symbols[axis]), `"`)
		default:
			axes[axis] = "?"
		}
	}
	return fmt.Sprintf("%s%v", p.Type, axes)
}

// check reports whether t fits the port. ORT checks no shape in a sequence.
func (p *Port) check(t *tensor.Tensor) error {
	var cause error
	switch {
	case t.Type() != p.Type:
		cause = tensor.ErrType
	case p.Type != dtype.Sequence && p.Type != dtype.Map && !p.admits(t):
		cause = tensor.ErrShape
	default:
		return nil
	}
	return fmt.Errorf("%w: want %s, got %s%v", cause, *p, t.Type(), t.Shape())
}

func (p *Port) admits(t *tensor.Tensor) bool {
	for axis, n := range p.Shape {
		if t.Rank() != len(p.Shape) || n >= 0 && n != t.Dim(axis) {
			return false
		}
	}
	return true
}

// dense reports whether the port always carries a tensor of fixed-size elements.
func (p *Port) dense() bool { return p.Type.Bits() > 0 && !p.Optional }

// copyPorts returns ports that share nothing with the originals.
func copyPorts(ports []capi.Port) []Port {
	copies := make([]Port, len(ports))
	for i, p := range ports {
		p.Shape, p.Symbols = slices.Clone(p.Shape), slices.Clone(p.Symbols)
		copies[i] = Port(p)
	}
	return copies
}

// portNames finds a session's inputs, or its outputs, by name.
type portNames struct {
	role   string // "input" or "output"
	all    []string
	number map[string]int // of the first port with each name
}

func namesOf(role string, ports []Port) portNames {
	n := portNames{role, make([]string, len(ports)), make(map[string]int, len(ports))}
	for i, p := range slices.Backward(ports) {
		n.all[i], n.number[p.Name] = p.Name, i
	}
	return n
}

// check reports the first of names that no port has.
func (n *portNames) check(names ...string) error {
	for _, name := range names {
		if _, known := n.number[name]; !known {
			return fmt.Errorf("%w: the model has no %s %q, only %q", ErrName, n.role, name, n.all)
		}
	}
	return nil
}

// namesIn is set.Names, except that it does not move the set to the heap.
func namesIn(set tensor.Set) []string {
	names := make([]string, 0, len(set))
	for name := range set {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}
