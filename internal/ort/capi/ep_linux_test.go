package capi

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/onnx"
	"github.com/ortshim/go-ortshim/internal/sys/dl"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider/providertest"
	"github.com/ortshim/go-ortshim/tensor"
	"github.com/ortshim/go-ortshim/tensor/tensortest"
)

// copier runs the Abs operator as a copy, so a result shows who computed it.
type copier struct {
	memory *pool.Pool
	hooks  *copierHooks
}

type copierHooks struct {
	compile, compute func() error
	open             int // kernels
}

func (k copier) Compute(c *Computation) error {
	in, err := c.Input(0, nil)
	if err != nil {
		return err
	}
	out, err := c.Output(0, in.Type, in.Shape)
	if err != nil {
		return err
	}
	size, _ := tensor.SizeOf(in.Type, in.Shape...)
	return errors.Join(k.memory.Provider().Copy(out, in.Addr, uint64(size)), k.hooks.compute())
}

func (k copier) Close() error {
	k.hooks.open--
	return nil
}

// newCopier returns a provider on some strict devices. ORT never forgets one, so
// each test has a process to itself.
func newCopier(t *testing.T, ids ...int) (ExecutionProvider, *copierHooks) {
	succeed := func() error { return nil }
	hooks := &copierHooks{compile: succeed, compute: succeed}
	t.Cleanup(func() { require.Zero(t, hooks.open, "kernels left open") })
	p := ExecutionProvider{
		Name:   t.Name(),
		Claims: func(n *Node) bool { return n.Operator == "Abs" },
		Compile: func(_ *Node, memory *pool.Pool) (Kernel, error) {
			if err := hooks.compile(); err != nil {
				return nil, err
			}
			hooks.open++
			return copier{memory, hooks}, nil
		},
	}
	for _, id := range ids {
		p.Pools = append(p.Pools, tensortest.NewDevice(t, providertest.NewDevice(t, providertest.Config{ID: id}).Provider()).Memory)
	}
	return p, hooks
}

// runCopies gives 2 to Neg, Abs, Abs and Neg. The answer is 2 from a copier, and
// -2 from the CPU.
func runCopies(t *testing.T, l *Library, finish func(options unsafe.Pointer) error) (float32, error) {
	g := onnx.Graph{
		Name:   "copies",
		Inputs: []onnx.Value{{Name: "a", Type: dtype.Float32}}, Outputs: []onnx.Value{{Name: "e", Type: dtype.Float32}},
	}
	for i, operator := range []string{"Neg", "Abs", "Abs", "Neg"} {
		g.Nodes = append(g.Nodes, onnx.Node{Operator: operator, Inputs: []string{"abcd"[i : i+1]}, Outputs: []string{"bcde"[i : i+1]}})
	}
	s, err := l.NewSession(Model{Bytes: g.Model()}, SessionConfig{Threads: 1, Finish: finish})
	if err != nil {
		return 0, err
	}
	defer s.Release()
	call, err := s.NewCall(Scope{})
	require.NoError(t, err)
	defer call.Release()

	x, err := tensor.CPU.Zeros(dtype.Float32)
	require.NoError(t, err)
	defer x.Close()
	lease, _ := x.Lease()
	defer lease.Release()
	*(*float32)(vm.Pointer(uintptr(lease.Addr()))) = 2
	host, _ := l.MemoryInfo(memoryinfo.Host)
	in, err := l.Wrap(x, lease.Addr(), host)
	require.NoError(t, err)
	defer l.Release(in)

	call.AddInput(0, in)
	call.AddOutput(0, nil)
	if err := call.Run(); err != nil {
		return 0, err
	}
	out := call.Output(0)
	defer l.Release(out)
	got, err := l.Inspect(out, nil)
	require.NoError(t, err)
	return *(*float32)(vm.Pointer(uintptr(got.Addr))), nil
}

func TestRegisteredProvider(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	l, err := Open(testenv.Library(t))
	require.NoError(t, err)
	p, hooks := newCopier(t, 5, 6)
	plugin, err := l.Register(p)
	require.NoError(t, err)
	onSecond := func(options unsafe.Pointer) error { return plugin.Append(options, p.Pools[1].Provider().Info()) }

	got, err := runCopies(t, l, onSecond)
	require.NoError(t, err)
	require.EqualValues(t, 2, got)
	require.Zero(t, p.Pools[0].Stats().Allocs)
	require.NotZero(t, p.Pools[1].Stats().Allocs)

	hooks.compute = func() error { panic("in a kernel") }
	_, err = runCopies(t, l, onSecond)
	require.ErrorContains(t, err, "panic: in a kernel")

	hooks.compile = func() error {
		if hooks.open == 1 {
			return errors.New("the second node is bad")
		}
		return nil
	}
	_, err = runCopies(t, l, onSecond)
	require.ErrorContains(t, err, "on cuda:6: the second node is bad")

	require.ErrorContains(t, plugin.Append(nil, memoryinfo.Host), "does not serve cpu")
	_, err = l.Register(ExecutionProvider{Name: "Empty"})
	require.ErrorContains(t, err, "it has no device")
}

// The factories are made before any Library exists, as when ORT loads
// libortshim.so.
func TestFactoriesForAPluginLibrary(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	source, err := os.ReadFile("testdata/plugin.c")
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "plugin.so")
	require.NoError(t, cclient.Compile(path, string(source)))
	client, err := cclient.Open(path)
	require.NoError(t, err)
	image, err := dl.Open(testenv.Library(t))
	require.NoError(t, err)

	p, _ := newCopier(t, 5, 6)
	var factories [1]unsafe.Pointer
	count, status := CreateEpFactories(vm.Pointer(client.Call("api_base", image.Symbol(entryPoint))), []ExecutionProvider{p, p}, factories[:])
	require.Zero(t, status)
	require.Equal(t, 1, count)

	l, err := Open(testenv.Library(t))
	require.NoError(t, err)
	api, env := uintptr(unsafe.Pointer(l.api)), uintptr(unsafe.Pointer(l.env))
	require.EqualValues(t, 1, int32(client.Call("offer", api, env, cclient.String(path), uintptr(factories[0]))))
	got, err := runCopies(t, l, func(options unsafe.Pointer) error {
		require.EqualValues(t, 1, int32(client.Call("choose", api, env, uintptr(options), cclient.String("cuda:6"))))
		return nil
	})
	require.NoError(t, err)
	require.EqualValues(t, 2, got)
	require.NotZero(t, p.Pools[1].Stats().Allocs)
}
