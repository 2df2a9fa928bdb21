package capi

// #include "abi_ep.h"
import "C"

import (
	"unsafe"
)

// A Node is a node of a model that is being loaded. It is valid only during the
// call that is given it.
type Node struct {
	Name, Domain, Operator string
	// Inputs and Outputs have a name, unless they are omitted, and a type and
	// shape if they are tensors whose type is known.
	Inputs, Outputs []Port
	// ModelPath is the model's file, or empty if it was loaded from memory.
	ModelPath string

	lib *Library
	c   *C.OrtNode
}

// Int returns an attribute, if the node has an integer of that name.
func (n *Node) Int(name string) (value int64, ok bool) {
	_, ok = n.read(name, C.ORT_OP_ATTR_INT, unsafe.Pointer(&value), 8)
	return value, ok
}

// Bytes returns an attribute, or nothing if the node has no string of that name.
func (n *Node) Bytes(name string) []byte {
	size, _ := n.read(name, C.ORT_OP_ATTR_STRING, nil, 0) // this fails, but gives the size
	value := make([]byte, size)
	if _, ok := n.read(name, C.ORT_OP_ATTR_STRING, unsafe.Pointer(unsafe.SliceData(value)), size); !ok {
		return nil
	}
	return value
}

func (n *Node) read(name string, typ C.OrtOpAttrType, out unsafe.Pointer, capacity C.size_t) (size C.size_t, ok bool) {
	l, text := n.lib, C.CString(name)
	defer C.free(unsafe.Pointer(text))
	// Depending on its release, ORT reports a missing attribute in either way.
	var attribute *C.OrtOpAttr
	if l.check(C.ortshim_Node_GetAttributeByName(l.api, n.c, text, &attribute)) != nil || attribute == nil {
		return 0, false
	}
	err := l.check(C.ortshim_ReadOpAttr(l.api, attribute, typ, out, capacity, &size))
	return size, err == nil
}

// Pointer returns the OrtNode.
func (n *Node) Pointer() unsafe.Pointer { return unsafe.Pointer(n.c) }

// ReadNodes returns the nodes of an OrtGraph, but not of its subgraphs, which ORT
// offers separately.
func (l *Library) ReadNodes(graph unsafe.Pointer) ([]*Node, error) {
	r := l.newReader()
	nodes := r.readNodes((*C.OrtGraph)(graph))
	return nodes, r.err
}

// ReadNode describes an OrtNode.
func (l *Library) ReadNode(node unsafe.Pointer) (*Node, error) {
	r := l.newReader()
	n := r.readNode((*C.OrtNode)(node))
	return n, r.err
}

func (r *reader) readNodes(graph *C.OrtGraph) []*Node {
	var (
		count C.size_t
		path  *C.ORTCHAR_T
	)
	r.ok(C.ortshim_Graph_GetModelPath(r.api, graph, &path))
	r.ok(C.ortshim_Graph_GetNumNodes(r.api, graph, &count))
	handles := make([]*C.OrtNode, count)
	if count == 0 || !r.ok(C.ortshim_Graph_GetNodes(r.api, graph, &handles[0], count)) {
		return nil
	}
	nodes, modelPath := make([]*Node, count), GoPath(unsafe.Pointer(path))
	for i, handle := range handles {
		nodes[i] = r.readNode(handle)
		nodes[i].ModelPath = modelPath
	}
	return nodes
}

func (r *reader) readNode(node *C.OrtNode) *Node {
	var (
		name, domain, operator *C.char
		inputs, outputs        C.size_t
	)
	r.ok(C.ortshim_Node_GetName(r.api, node, &name))
	r.ok(C.ortshim_Node_GetDomain(r.api, node, &domain))
	r.ok(C.ortshim_Node_GetOperatorType(r.api, node, &operator))
	r.ok(C.ortshim_Node_GetNumInputs(r.api, node, &inputs))
	r.ok(C.ortshim_Node_GetNumOutputs(r.api, node, &outputs))
	values := make([]*C.OrtValueInfo, inputs+outputs+1) // the spare gives an empty list an address
	r.ok(C.ortshim_Node_GetInputs(r.api, node, &values[0], inputs))
	r.ok(C.ortshim_Node_GetOutputs(r.api, node, &values[inputs], outputs))
	ports := make([]Port, inputs+outputs)
	for i := range ports {
		if values[i] != nil {
			r.readValue(&ports[i], values[i])
		}
	}
	return &Node{
		Name: C.GoString(name), Domain: C.GoString(domain), Operator: C.GoString(operator),
		Inputs: ports[:inputs:inputs], Outputs: ports[inputs:], lib: r.Library, c: node,
	}
}

func (r *reader) readValue(p *Port, value *C.OrtValueInfo) {
	var (
		name   *C.char
		typ    *C.OrtTypeInfo
		tensor *C.OrtTensorTypeAndShapeInfo
	)
	r.ok(C.ortshim_GetValueInfoName(r.api, value, &name))
	p.Name = C.GoString(name)
	// It is no fault for a value's type to be unknown.
	if r.check(C.ortshim_GetValueInfoTypeInfo(r.api, value, &typ)) == nil && typ != nil &&
		r.ok(C.ortshim_CastTypeInfoToTensorInfo(r.api, typ, &tensor)) && tensor != nil {
		r.readTensorType(p, tensor)
	}
}
