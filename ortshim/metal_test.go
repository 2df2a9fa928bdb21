package ortshim_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/host"
	"github.com/ortshim/go-ortshim/tensor"
	"github.com/ortshim/go-ortshim/tensor/tensortest"
)

var metalInfo = must(memoryinfo.New(memoryinfo.Metal, 0))

// likeMetal is what a session can see of Metal's memory.
type likeMetal struct{ provider.Provider }

func (likeMetal) Info() memoryinfo.Info { return metalInfo }

func TestSessionsUseMetalTensorsInPlace(t *testing.T) {
	rt, s := checkedRuntime(t), openModel(t, "add")
	gpu := tensortest.NewDevice(t, likeMetal{host.New()})
	in, sum := must(addends().To(gpu)), must(gpu.Zeros(dtype.Float32, 2))
	defer in.Close()
	defer sum.Close()

	before := rt.Stats().Allocs
	require.NoError(t, s.RunInto(t.Context(), in, ortshim.Outputs{s.Outputs()[0].Name: sum}))
	require.Equal(t, []float32{11, 22}, floats(sum))
	require.Equal(t, before, rt.Stats().Allocs, "a copy would need host memory")
}

func TestMetalRefusals(t *testing.T) {
	rt := checkedRuntime(t)
	_, _, err := ortshim.MetalBuffer(vector[float32](1))
	require.ErrorIs(t, err, ortshim.ErrDevice)
	_, _, err = ortshim.MetalBuffer(nil)
	require.ErrorIs(t, err, tensor.ErrClosed)
	_, err = rt.Device(must(memoryinfo.New(memoryinfo.Metal, 1)))
	require.ErrorContains(t, err, "only the default GPU")

	_, err = rt.LoadBytes([]byte("unread"), ortshim.OnDevice(metalInfo))
	require.ErrorIs(t, err, provider.ErrUnsupported)
	if runtime.GOOS != "darwin" {
		require.ErrorContains(t, err, "needs macOS")
	}
}
