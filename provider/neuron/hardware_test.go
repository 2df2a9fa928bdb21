//go:build hardware && linux

package neuron_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/provider/neuron"
)

func TestHardware(t *testing.T) {
	runtime, err := neuron.Open("")
	require.NoError(t, err)
	require.NoError(t, runtime.Claim())
	t.Logf("libnrt %s with %d cores", runtime.Version(), len(runtime.Cores()))
	t.Run("conformance", func(t *testing.T) { runConformance(t, runtime.Cores()) })
	t.Run("tensors", func(t *testing.T) { checkTensors(t, runtime.Cores()) })
	t.Run("model", func(t *testing.T) {
		path := os.Getenv("NEFF")
		if path == "" {
			t.Skip("set NEFF to a compiled model, to run it on zeros")
		}
		neff, err := os.ReadFile(path)
		require.NoError(t, err)
		core := runtime.Cores()[0]
		model := load(t, core, string(neff))
		zeros := func(infos []neuron.TensorInfo) *neuron.TensorSet {
			var all []*neuron.Tensor
			for _, info := range infos {
				if info.Type == dtype.Undefined {
					info.Type = dtype.Uint8
				}
				x, err := core.NewTensor(info.Name, neuron.Device, info.Type, info.Size/info.Type.Bytes(1))
				require.NoError(t, err)
				t.Cleanup(func() { _ = x.Close() })
				all = append(all, x)
			}
			return setOf(t, all...)
		}
		require.NoError(t, model.Execute(zeros(model.Inputs()), zeros(model.Outputs())))
	})
}
