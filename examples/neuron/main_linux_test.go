package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/ort/neuronep"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/provider/neuron/neurontest"
)

func TestExample(t *testing.T) {
	t.Setenv("ORTSHIM_LIBRARY", testenv.Library(t))
	fake := neurontest.Shared(t)
	neff, err := os.ReadFile("double.neff")
	require.NoError(t, err)
	loaded, err := fake.Core(t, 0).Load(neff)
	require.NoError(t, err)
	require.NoError(t, loaded.Close())
	model, err := neuronep.Wrapper{
		Name: "double", NEFF: neff, Inputs: neuronep.Values(loaded.Inputs()), Outputs: neuronep.Values(loaded.Outputs()),
	}.Model()
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "double.onnx")
	require.NoError(t, os.WriteFile(path, model, 0o600))

	fake.Set(neurontest.Writes, 0)
	fake.Set(neurontest.Reads, 0)
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out, path))
	require.Equal(t, "after 10 steps on neuron:0: [1024 1024 1024 1024]\n", out.String())
	require.Equal(t, []int{1, 1}, []int{fake.Get(neurontest.Writes), fake.Get(neurontest.Reads)})
}
