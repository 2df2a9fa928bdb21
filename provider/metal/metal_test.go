package metal

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/tensor"
	"github.com/ortshim/go-ortshim/tensor/tensortest"
)

// A fake is a copy of testdata/fake.c. The test fails if it misuses that, or
// never releases a buffer.
type fake struct {
	cclient.Client
	path string
}

func newFake(t *testing.T) fake {
	source, err := os.ReadFile("testdata/fake.c")
	require.NoError(t, err)
	f := fake{path: filepath.Join(t.TempDir(), "fake.so")}
	require.NoError(t, cclient.Compile(f.path, string(source)))
	f.Client, err = cclient.Open(f.path)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.Empty(t, f.Text("fake_misuse"), "Metal was misused")
		assert.Zero(t, *f.variable("live"), "buffers were never released")
	})
	return f
}

func (f fake) variable(name string) *uintptr {
	return (*uintptr)(vm.Pointer(f.Call("fake_variable", cclient.String(name))))
}

func (f fake) open(t *testing.T) *Provider {
	g, err := openGPU(f.path)
	require.NoError(t, err)
	return &Provider{gpu: g}
}

func TestConformance(t *testing.T) {
	f := newFake(t)
	tensortest.Run(t, func(t *testing.T) provider.Provider { return f.open(t) })
}

func TestLocate(t *testing.T) { checkLocate(t, newFake(t).open(t)) }

func TestGPUThatIsNotTheDefault(t *testing.T) {
	f := newFake(t)
	*f.variable("no_default") = 1
	checkLocate(t, f.open(t))

	*f.variable("no_gpu") = 1
	_, err := openGPU(f.path)
	require.ErrorContains(t, err, "no GPU")
	_, err = openGPU()
	require.ErrorContains(t, err, "the system has no ")
}

// checkLocate looks at a view's elements as a GPU would: by buffer and offset.
func checkLocate(t *testing.T, p *Provider) {
	require.NotZero(t, p.Device())
	device := tensortest.NewDevice(t, p)
	for _, rows := range []int{2, 3, 1 << 20} {
		x, err := device.Zeros(dtype.Uint8, rows, 4)
		require.NoError(t, err)
		defer x.Close()
		row, err := x.Slice(0, 1, 2)
		require.NoError(t, err)
		defer row.Close()
		lease, err := row.Lease()
		require.NoError(t, err)
		defer lease.Release()

		buffer, offset, err := p.Locate(lease.Addr())
		require.NoError(t, err)
		copy(vm.Bytes(uintptr(p.gpu.contents(buffer))+uintptr(offset), 4), "abcd")
		data, err := tensor.Data[byte](x)
		require.NoError(t, err)
		require.Equal(t, "\x00\x00\x00\x00abcd", string(data[:8]))
	}
	_, _, err := p.Locate(64)
	require.ErrorContains(t, err, "not in a Metal buffer")
}

func TestRefusals(t *testing.T) {
	f := newFake(t)
	p := f.open(t)
	_, err := p.Alloc(p.gpu.maxBufferLength())
	require.ErrorIs(t, err, provider.ErrOutOfMemory, "the padding does not fit")
	require.ErrorContains(t, p.Free(64, 1), "not a whole Metal buffer")

	*f.variable("skew") = 16
	_, err = p.Alloc(1)
	require.ErrorIs(t, err, provider.ErrUnsupported)

	*f.variable("full") = 1
	_, err = p.Alloc(1)
	require.ErrorIs(t, err, provider.ErrOutOfMemory)
}

func TestOpenElsewhere(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("TestHardware covers macOS")
	}
	_, err := Open()
	require.ErrorIs(t, err, provider.ErrUnsupported)
	require.ErrorContains(t, err, "needs macOS")
}
