// Package neuronep is the execution provider for AWS Neuron, and the writer of
// the models that it runs.
//
// A NEFF enters an ONNX graph as an EPContext node, ORT's operator for code that
// was compiled ahead of time.
//
// Invariant: a node is checked against its NEFF when the session is created, and
// each input against the node when it runs. A model file can therefore not make
// libnrt read or write outside a tensor.
package neuronep

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/ort/plugin"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider/neuron"
)

// Name is the provider's name in ORT. MediaTek's has the obvious one.
const Name = "OrtshimNeuronExecutionProvider"

// New returns the provider for some pools, each over a [neuron.Memory].
func New(pools ...*pool.Pool) plugin.ExecutionProvider {
	return plugin.ExecutionProvider{Name: Name, Pools: pools, Claims: claims, Compile: compile, Unused: warn}
}

// warn does not refuse: such a session can still read and write the core's
// tensors, as a step between two NEFFs may need to.
func warn(modelPath string, core memoryinfo.Info) {
	slog.Warn("ortshim: the model has no NEFF node, so all of it runs on the CPU; compile it with the Neuron SDK and use `ortshim wrap`, or ask for no device",
		"model", cmp.Or(modelPath, "in memory"), "device", core.String())
}

func claims(node *capi.Node) bool {
	return node.Domain == domain && node.Operator == operator && string(node.Bytes(sourceKey)) == Name
}

func compile(node *capi.Node, memory *pool.Pool) (plugin.Kernel, error) {
	if i := slices.Index(namesOf(node.Inputs), ""); i >= 0 {
		return nil, fmt.Errorf("input %d is omitted, and a NEFF needs them all", i)
	}
	names, err := parseNames(node.Bytes(namesKey), node)
	if err != nil {
		return nil, err
	}
	neff, err := neffOf(node)
	if err != nil {
		return nil, err
	}
	model, err := memory.Provider().(*neuron.Memory).Core().Load(neff)
	if err != nil {
		return nil, err
	}
	inputs, errIn := bind("input", model.Inputs(), names.Inputs, node.Inputs)
	outputs, errOut := bind("output", model.Outputs(), names.Outputs, node.Outputs)
	if err := errors.Join(errIn, errOut); err != nil {
		return nil, fmt.Errorf("it does not match its NEFF: %w", errors.Join(err, model.Close()))
	}
	return &kernel{model, inputs, outputs}, nil
}
