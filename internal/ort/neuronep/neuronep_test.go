package neuronep

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/onnx"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/provider/neuron"
)

// Package ortshim tests the provider under ONNX Runtime.

func TestBindSettlesTypeAndShape(t *testing.T) {
	type form struct {
		typ   dtype.Type
		shape []int
	}
	matrix := form{dtype.Float32, []int{2, 3}}
	for name, tc := range map[string]struct{ neff, declared, want form }{ // of 24 bytes
		"alike":               {matrix, matrix, matrix},
		"undeclared":          {matrix, form{}, matrix},
		"unknown rank":        {matrix, form{typ: dtype.Float32}, matrix},
		"varying length":      {matrix, form{dtype.Float32, []int{-1, 3}}, matrix},
		"reshaped":            {matrix, form{dtype.Float32, []int{6}}, form{dtype.Float32, []int{6}}},
		"rounded float":       {form{dtype.Float32R, []int{2, 3}}, matrix, matrix},
		"8-bit float":         {form{dtype.Float8E4, []int{4, 6}}, form{}, form{dtype.Uint8, []int{4, 6}}},
		"untyped NEFF":        {form{shape: []int{2, 3}}, matrix, matrix},
		"untyped, undeclared": {form{shape: []int{2, 3}}, form{}, form{dtype.Uint8, []int{24}}},
		"wrong size":          {matrix, form{dtype.Float32, []int{5}}, form{}},
		"wrong type":          {matrix, form{dtype.Int32, []int{2, 3}}, form{}},
		"strings":             {form{}, form{dtype.String, []int{24}}, form{}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := bind("input", []neuron.TensorInfo{{Name: "x", Type: tc.neff.typ, Shape: tc.neff.shape, Size: 24}},
				[]string{"x"}, []capi.Port{{Type: tc.declared.typ, Shape: tc.declared.shape}})
			if tc.want.typ == dtype.Undefined {
				require.ErrorContains(t, err, `input "x" is `)
				return
			}
			require.NoError(t, err)
			require.Equal(t, tc.want, form{got[0].typ, got[0].shape})
		})
	}
}

func TestWrapperRefuses(t *testing.T) {
	for want, spoil := range map[string]func(*Wrapper){
		"at least one input":         func(w *Wrapper) { w.Inputs = nil },
		"outside the model's folder": func(w *Wrapper) { w.Path = "../m.neff" },
		`own, and "x" is not`:        func(w *Wrapper) { w.Outputs[0].Name = "x" },
		"do not share float64":       func(w *Wrapper) { w.Inputs[0].Type = dtype.Float64 },
		"do not share float8e4":      func(w *Wrapper) { w.Inputs[0].Type = dtype.Float8E4 },
		"cannot have shape [2 0]":    func(w *Wrapper) { w.Inputs[0].Shape = []int{2, 0} },
	} {
		w := Wrapper{Path: "m.neff", Inputs: []onnx.Value{{Name: "x", Type: dtype.Int8}}, Outputs: []onnx.Value{{Name: "y", Type: dtype.Int8}}}
		_, err := w.Model()
		require.NoError(t, err)
		spoil(&w)
		_, err = w.Model()
		require.ErrorContains(t, err, want)
	}
}

func TestEmbeddingCopiesTheNEFFOnce(t *testing.T) {
	w := Wrapper{NEFF: make([]byte, 8<<20), Inputs: []onnx.Value{{Name: "x", Type: dtype.Int8}}, Outputs: []onnx.Value{{Name: "y", Type: dtype.Int8}}}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	model, err := w.Model()
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	require.Greater(t, len(model), len(w.NEFF))
	require.Less(t, int(after.TotalAlloc-before.TotalAlloc), 3*len(w.NEFF), "the race detector doubles one copy")
}

// Whatever the attribute says, each tensor gets a port of its own or none does.
func FuzzNames(f *testing.F) {
	for _, seed := range []string{"", `{"inputs":["b","a"],"outputs":["c"]}`, `{"inputs":["a","a"],"outputs":["c"]}`, `{"inputs":1}`, "null"} {
		f.Add([]byte(seed))
	}
	node := &capi.Node{Inputs: []capi.Port{{Name: "a"}, {Name: "b"}}, Outputs: []capi.Port{{Name: "c"}}}
	f.Fuzz(func(t *testing.T, attribute []byte) {
		names, err := parseNames(attribute, node)
		if err != nil {
			require.ErrorContains(t, err, "attribute notes")
			return
		}
		require.Len(t, names.Outputs, 1)
		if got, err := bind("input", []neuron.TensorInfo{{Name: "a", Size: 1}, {Name: "b", Size: 1}}, names.Inputs, node.Inputs); err == nil {
			require.ElementsMatch(t, []int{0, 1}, []int{got[0].index, got[1].index})
		}
	})
}
