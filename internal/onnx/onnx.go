// Package onnx writes small ONNX models: a graph of nodes over tensors, with no
// weights. The field numbers are those of onnx.proto.
package onnx

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/ortshim/go-ortshim/dtype"
)

// A Graph is all that varies between models.
type Graph struct {
	Name            string
	Nodes           []Node // in an order in which they can run
	Inputs, Outputs []Value
	Inner           []Value // those whose type cannot be inferred
}

// A Node applies an operator. Each attribute is an int, a string or a []byte.
type Node struct {
	Name, Domain, Operator string
	Inputs, Outputs        []string
	Attributes             map[string]any
}

// A Value declares a tensor. A negative length is one that varies. A value with
// no Type is left for the runtime to infer.
type Value struct {
	Name  string
	Type  dtype.Type // one that has the same number in a model file
	Shape []int
}

// Every release of ONNX Runtime that ortshim accepts reads these.
const (
	irVersion = 10
	opset     = 21
)

// Model returns the bytes of a model file.
func (g Graph) Model() []byte {
	graph := message{}.text(2, g.Name)
	opsets := map[string]int{"": opset}
	for _, n := range g.Nodes {
		graph = graph.child(1, n.encode())
		if n.Domain != "" {
			opsets[n.Domain] = 1
		}
	}
	for i, values := range [][]Value{g.Inputs, g.Outputs, g.Inner} {
		for _, v := range values {
			graph = graph.child(11+i, v.encode())
		}
	}
	model := message{}.number(1, irVersion).text(2, "ortshim").child(7, graph)
	for _, domain := range slices.Sorted(maps.Keys(opsets)) {
		model = model.child(8, message{}.text(1, domain).number(2, opsets[domain]))
	}
	return slices.Concat(model...)
}

func (n Node) encode() message {
	const typeField, typeInt, typeString = 20, 2, 3
	m := message{}.text(1, n.Inputs...).text(2, n.Outputs...).text(3, n.Name).text(4, n.Operator).text(7, n.Domain)
	for _, name := range slices.Sorted(maps.Keys(n.Attributes)) {
		attribute := message{}.text(1, name)
		switch value := n.Attributes[name].(type) {
		case int:
			attribute = attribute.number(3, value).number(typeField, typeInt)
		case string:
			attribute = attribute.text(4, value).number(typeField, typeString)
		default:
			attribute = attribute.child(4, message{value.([]byte)}).number(typeField, typeString)
		}
		m = m.child(5, attribute)
	}
	return m
}

func (v Value) encode() message {
	if v.Type == dtype.Undefined {
		return message{}.text(1, v.Name)
	}
	var shape message
	for _, n := range v.Shape {
		var axis message
		if n >= 0 {
			axis = axis.number(1, n)
		}
		shape = shape.child(1, axis)
	}
	tensor := message{}.number(1, int(v.Type)).child(2, shape)
	return message{}.text(1, v.Name).child(2, message{}.child(1, tensor))
}

// A message is an encoded protocol buffer, kept in pieces so that nesting it does
// not copy an attribute of gigabytes. Each method appends a field.
type message [][]byte

const varintType, bytesType = 0, 2

// head encodes a field's tag, and then its value or its length. Programs that
// import ortshim link this package, so it does without the protobuf module.
func head(field, wireType, n int) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(nil, uint64(field<<3|wireType)), uint64(n))
}

func (m message) number(field, n int) message {
	return append(m, head(field, varintType, n))
}

func (m message) text(field int, texts ...string) message {
	for _, text := range texts {
		m = m.child(field, message{[]byte(text)})
	}
	return m
}

func (m message) child(field int, child message) message {
	size := 0
	for _, piece := range child {
		size += len(piece)
	}
	m = append(m, head(field, bytesType, size))
	return append(m, child...)
}
