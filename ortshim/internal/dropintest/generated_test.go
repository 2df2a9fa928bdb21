package dropintest

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/onnx"
)

// These models are too large for testdata, or are of use only here. Their inputs and
// their one output are float32.

// A builder makes a model, node by node. Its methods return the names of values.
type builder struct {
	graph   onnx.Graph
	weights []byte // fields of a GraphProto
}

func field(number uint64, parts ...[]byte) []byte {
	data := slices.Concat(parts...)
	return append(binary.AppendUvarint(binary.AppendUvarint(nil, number<<3|2), uint64(len(data))), data...)
}

func (b *builder) input(rank int) string {
	name := fmt.Sprint("input", len(b.graph.Inputs))
	b.graph.Inputs = append(b.graph.Inputs, onnx.Value{Name: name, Type: dtype.Float32, Shape: slices.Repeat([]int{-1}, rank)})
	return name
}

// constant adds an initializer. The field numbers are those of onnx.proto.
func (b *builder) constant(element dtype.Type, values any, shape ...int) string {
	name, dims := fmt.Sprint("constant", len(b.weights)), []byte{}
	for _, n := range shape {
		dims = binary.AppendUvarint(dims, uint64(n))
	}
	data, err := binary.Append(nil, binary.LittleEndian, values)
	if err != nil {
		panic(err)
	}
	b.weights = append(b.weights, field(5, field(1, dims), []byte{2 << 3, byte(element)}, field(8, []byte(name)), field(9, data))...)
	return name
}

func (b *builder) ints(values ...int64) string { return b.constant(dtype.Int64, values, len(values)) }

// noise adds weights that keep the scale of a sum of so many terms.
func (b *builder) noise(terms int, shape ...int) string {
	count := 1
	for _, n := range shape {
		count *= n
	}
	random, values := rand.New(rand.NewPCG(uint64(len(b.weights)), 0)), make([]float32, count)
	for i := range values {
		values[i] = 2 * random.Float32() / float32(terms)
	}
	return b.constant(dtype.Float32, values, shape...)
}

func (b *builder) node(n onnx.Node) string {
	n.Name = fmt.Sprint(n.Operator, len(b.graph.Nodes))
	n.Outputs = slices.Insert(n.Outputs, 0, n.Name)
	b.graph.Nodes = append(b.graph.Nodes, n)
	return n.Name
}

func (b *builder) op(operator string, inputs ...string) string {
	return b.node(onnx.Node{Operator: operator, Inputs: inputs})
}

func (b *builder) cast(x string, to dtype.Type) string {
	return b.node(onnx.Node{Operator: "Cast", Inputs: []string{x}, Attributes: map[string]any{"to": int(to)}})
}

// generate returns the path of a model, whose output build returns.
func generate(t *testing.T, name string, build func(*builder) string) string {
	b, path := &builder{graph: onnx.Graph{Name: name}}, filepath.Join(t.TempDir(), name+".onnx")
	b.graph.Outputs = []onnx.Value{{Name: build(b)}}
	// A parser merges this second graph into the first.
	require.NoError(t, os.WriteFile(path, append(b.graph.Model(), field(7, b.weights)...), 0o600))
	return path
}

// convolutions takes an image through layers of these many channels. ORT rewrites
// their weights in the C heap.
func convolutions(channels ...int) func(*builder) string {
	return func(b *builder) string {
		x := b.input(4)
		for i, from := range channels[:len(channels)-1] {
			x = b.op("Conv", x, b.noise(9*from, channels[i+1], from, 3, 3))
		}
		return x
	}
}

// products takes rows through layers of these widths. ORT prepacks their weights in the pool.
func products(widths ...int) func(*builder) string {
	return func(b *builder) string {
		x := b.input(2)
		for i, from := range widths[:len(widths)-1] {
			x = b.op("MatMul", x, b.noise(from, from, widths[i+1]))
		}
		return x
	}
}

const headSize = 512

// groupedAttention has one token attend to past ones in float16. Inside parallel loops,
// each of its heads takes 2 KiB of the pool for each of those.
func groupedAttention(b *builder) string {
	query, key, past := b.cast(b.input(3), dtype.Float16), b.cast(b.input(3), dtype.Float16), b.cast(b.input(4), dtype.Float16)
	last := b.op("Gather", b.op("Shape", past), b.ints(2))
	total := b.op("Add", last, b.ints(1))
	result := b.node(onnx.Node{
		Domain: "com.microsoft", Operator: "GroupQueryAttention", Attributes: map[string]any{"num_heads": 4, "kv_num_heads": 1},
		Inputs:  []string{query, key, key, past, past, b.cast(last, dtype.Int32), b.cast(total, dtype.Int32)},
		Outputs: []string{"present_key", "present_value"},
	})
	return b.cast(result, dtype.Float32)
}

func pastTokens(count int64) []yalueInput {
	return []yalueInput{noise(1, 1, 4*headSize), noise(1, 1, headSize), noise(1, 1, count, headSize)}
}

// quantizedDepth is the width of the rows that the next two models take.
const quantizedDepth = 14336

// fourBitProduct multiplies by weights of four bits. For more than one row, each thread
// unpacks them into 1.75 MiB of the C heap, which it keeps until it ends.
func fourBitProduct(b *builder) string {
	const columns, blocks = 256, quantizedDepth / 32
	weights := b.constant(dtype.Uint8, slices.Repeat([]byte{0x9a, 0x3c}, columns*blocks*8), columns, blocks, 16)
	return b.node(onnx.Node{
		Domain: "com.microsoft", Operator: "MatMulNBits", Inputs: []string{b.input(2), weights, b.noise(quantizedDepth, columns*blocks)},
		Attributes: map[string]any{"K": quantizedDepth, "N": columns, "bits": 4, "block_size": 32},
	})
}

// integerProduct multiplies bytes, with scratch that each thread keeps too.
func integerProduct(b *builder) string {
	const columns = 128
	x := b.cast(b.op("Mul", b.input(2), b.constant(dtype.Float32, float32(100))), dtype.Uint8)
	weights := b.constant(dtype.Uint8, slices.Repeat([]byte{3, 7}, quantizedDepth*columns/2), quantizedDepth, columns)
	return b.cast(b.op("MatMulInteger", x, weights), dtype.Float32)
}
