package neuron_test

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/neuron"
	"github.com/ortshim/go-ortshim/provider/neuron/neurontest"
	"github.com/ortshim/go-ortshim/tensor"
	"github.com/ortshim/go-ortshim/tensor/tensortest"
)

func TestConformance(t *testing.T) {
	fake := neurontest.New(t)
	runConformance(t, []*neuron.Core{fake.Core(t, 0), fake.Core(t, 1)})
}

// runConformance takes the cores in turn, so that copies cross between them.
func runConformance(t *testing.T, cores []*neuron.Core) {
	turn := 0
	tensortest.Run(t, func(*testing.T) provider.Provider {
		turn++
		return cores[turn%len(cores)].Memory()
	})
}

func TestAddressesAreNotHostMemory(t *testing.T) {
	fake := neurontest.New(t)
	memory, other := fake.Core(t, 0).Memory(), fake.Core(t, 1).Memory()
	addr, err := memory.Alloc(100)
	require.NoError(t, err)

	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	require.Panics(t, func() { vm.Bytes(uintptr(addr), 1)[0] = 1 })

	require.ErrorIs(t, memory.Read(make([]byte, 2), addr+99), neuron.ErrRange)
	require.ErrorIs(t, memory.Copy(addr, addr-1, 1), neuron.ErrRange)
	require.ErrorIs(t, memory.Copy(addr+100, addr, 1), neuron.ErrRange)
	require.ErrorIs(t, other.Fill(addr, 1, 0), neuron.ErrRange)
	require.ErrorIs(t, memory.Free(addr, 99), neuron.ErrRange)
	require.NoError(t, memory.Free(addr, 100))
	require.ErrorIs(t, memory.Write(addr, []byte{1}), neuron.ErrRange)
}

func TestFullCore(t *testing.T) {
	fake := neurontest.New(t)
	fake.Set(neurontest.Capacity, 4<<20)
	_, err := tensortest.NewDevice(t, fake.Core(t, 0).Memory()).Zeros(dtype.Uint8, 5<<20)
	require.ErrorIs(t, err, provider.ErrOutOfMemory)
	require.ErrorContains(t, err, "nrt_tensor_allocate: NRT_RESOURCE")
}

func TestStridedCopiesTakeFewCalls(t *testing.T) {
	fake := neurontest.New(t)
	x, err := tensortest.NewDevice(t, fake.Core(t, 0).Memory()).Zeros(dtype.Float32, 8, 128, 128)
	require.NoError(t, err)
	defer x.Close()
	for name, tc := range map[string]struct {
		view func() (*tensor.Tensor, error)
		want [3]int // reads, writes and copies
	}{
		"adjacent runs merge":    {func() (*tensor.Tensor, error) { return x.Slice(0, 2, 6) }, [3]int{0, 0, 1}},
		"long runs stay put":     {func() (*tensor.Tensor, error) { return x.Slice(1, 0, 100) }, [3]int{0, 0, 8}},
		"short runs go via host": {func() (*tensor.Tensor, error) { return x.Transpose(0, 2, 1) }, [3]int{1, 1, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, counter := range []neurontest.Variable{neurontest.Reads, neurontest.Writes, neurontest.Copies} {
				fake.Set(counter, 0)
			}
			view, err := tc.view()
			require.NoError(t, err)
			defer view.Close()
			clone, err := view.Clone()
			require.NoError(t, err)
			require.NoError(t, clone.Close())
			require.Equal(t, tc.want, [3]int{fake.Get(neurontest.Reads), fake.Get(neurontest.Writes), fake.Get(neurontest.Copies)})
		})
	}
}
