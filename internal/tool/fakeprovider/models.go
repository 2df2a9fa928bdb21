package fakeprovider

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/onnx"
)

// Reverse, Repeat and Prefix run wholly on the fake provider, and on any real provider too.

// Graph returns a graph from x to y, both bytes of the given rank.
func Graph(rank int, nodes ...onnx.Node) onnx.Graph {
	shape := []int{-1, -1}[:rank]
	return onnx.Graph{
		Name: "fake", Nodes: nodes,
		Inputs:  []onnx.Value{{Name: "x", Type: dtype.Uint8, Shape: shape}},
		Outputs: []onnx.Value{{Name: "y", Type: dtype.Uint8, Shape: shape}},
	}
}

func concat(output string, inputs ...string) onnx.Node {
	return onnx.Node{Name: output, Operator: "Concat", Inputs: inputs, Outputs: []string{output}, Attributes: map[string]any{"axis": 0}}
}

// Reverse returns a model that transposes a matrix.
func Reverse() []byte {
	return Graph(2, onnx.Node{Name: reverse, Operator: "Transpose", Inputs: []string{"x"}, Outputs: []string{"y"}}).Model()
}

// Repeat returns a model that gives a vector five times over, by way of blocks
// that are freed during the run.
func Repeat() []byte {
	return Graph(1, concat("two", "x", "x"), concat("three", "two", "x"), concat("four", "three", "x"), concat("y", "four", "x")).Model()
}

// Prefix returns a model that gives its weights, and then a vector.
func Prefix(weights []byte) []byte { return WithWeights(Graph(1, concat("y", "w", "x")), weights) }

// WithWeights returns the model of a graph in which w is a vector of weights.
func WithWeights(g onnx.Graph, weights []byte) []byte {
	field := func(m []byte, number protowire.Number, value []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(m, number, protowire.BytesType), value)
	}
	const dims, dataType, name, rawData, initializer, graphField = 1, 2, 8, 9, 5, 7 // as in onnx.proto
	w := protowire.AppendVarint(protowire.AppendTag(nil, dims, protowire.VarintType), uint64(len(weights)))
	w = protowire.AppendVarint(protowire.AppendTag(w, dataType, protowire.VarintType), uint64(dtype.Uint8))
	w = field(field(w, name, []byte("w")), rawData, weights)
	// A message that appears twice is merged.
	return field(g.Model(), graphField, field(nil, initializer, w))
}
