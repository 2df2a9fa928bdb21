package neuronep

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/onnx"
	"github.com/ortshim/go-ortshim/provider/neuron"
	"github.com/ortshim/go-ortshim/tensor"
)

// maxEmbedded leaves room for the rest of a model under the 2 GiB that a
// protocol buffer can hold.
const maxEmbedded = 1<<31 - 1<<24

// A Wrapper describes an ONNX model that is one NEFF.
type Wrapper struct {
	Name            string
	Inputs, Outputs []onnx.Value // under the NEFF's own names

	// The model holds NEFF, unless Path says where it is from the model's folder.
	NEFF []byte
	Path string
}

// Values returns the tensors of a NEFF as ONNX can declare them.
func Values(tensors []neuron.TensorInfo) []onnx.Value {
	values := make([]onnx.Value, len(tensors))
	for i, t := range tensors {
		values[i] = valueOf(t)
	}
	return values
}

// valueOf substitutes bytes for a type that ONNX lacks, and a flat shape for one
// that does not account for the tensor's size.
func valueOf(t neuron.TensorInfo) onnx.Value {
	v := onnx.Value{Name: t.Name, Type: t.Type, Shape: t.Shape}
	if t.Type == dtype.Float32R {
		v.Type = dtype.Float32
	} else if !t.Type.ONNX() {
		v.Type = dtype.Uint8
	}
	if size, err := tensor.SizeOf(v.Type, v.Shape...); err != nil || size != t.Size {
		v.Shape = []int{t.Size / v.Type.Bytes(1)}
	}
	return v
}

// Model returns the bytes of the model's file.
func (w Wrapper) Model() ([]byte, error) {
	if err := w.check(); err != nil {
		return nil, err
	}
	return onnx.Graph{Name: w.Name, Nodes: []onnx.Node{w.Node()}, Inputs: w.Inputs, Outputs: w.Outputs}.Model(), nil
}

// Node returns the model's one node. Its values may be renamed.
func (w Wrapper) Node() onnx.Node {
	node := onnx.Node{Name: w.Name, Domain: domain, Operator: operator}
	for _, v := range w.Inputs {
		node.Inputs = append(node.Inputs, v.Name)
	}
	for _, v := range w.Outputs {
		node.Outputs = append(node.Outputs, v.Name)
	}
	names, _ := json.Marshal(tensorNames{node.Inputs, node.Outputs}) // strings cannot fail
	node.Attributes = map[string]any{sourceKey: Name, namesKey: string(names), embeddedKey: 0, neffKey: filepath.ToSlash(w.Path)}
	if w.Path == "" {
		node.Attributes[embeddedKey], node.Attributes[neffKey] = 1, w.NEFF
	}
	return node
}

func (w Wrapper) check() error {
	switch {
	case len(w.Inputs) == 0 || len(w.Outputs) == 0:
		return errors.New("a model needs at least one input and one output")
	case w.Path != "" && !filepath.IsLocal(w.Path):
		return fmt.Errorf("%q is outside the model's folder; write the model beside the NEFF, or embed it", w.Path)
	case w.Path == "" && len(w.NEFF) > maxEmbedded:
		return errors.New("a model file holds under 2 GiB, so the NEFF cannot be embedded")
	}
	seen := map[string]bool{}
	for _, v := range slices.Concat(w.Inputs, w.Outputs) {
		if v.Name == "" || seen[v.Name] {
			return fmt.Errorf("each tensor needs a name of its own, and %q is not", v.Name)
		}
		seen[v.Name] = true
		if _, known := neuron.CodeOf(v.Type); !known || !v.Type.ONNX() {
			return fmt.Errorf("tensor %q: Neuron and ONNX do not share %s; give uint8 for an 8-bit float, and float32 for float32r", v.Name, v.Type)
		}
		if size, err := tensor.SizeOf(v.Type, v.Shape...); err != nil || size == 0 {
			return fmt.Errorf("tensor %q: a NEFF cannot have shape %v", v.Name, v.Shape)
		}
	}
	return nil
}
