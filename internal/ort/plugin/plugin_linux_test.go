package plugin

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/onnx"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/ort/scope"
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
		Claims: func(n *capi.Node) bool { return n.Operator == "Abs" },
		Compile: func(_ *capi.Node, memory *pool.Pool) (Kernel, error) {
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
func runCopies(t *testing.T, l *capi.Library, finish func(options capi.Options) error) (float32, error) {
	g := onnx.Graph{
		Name:   "copies",
		Inputs: []onnx.Value{{Name: "a", Type: dtype.Float32}}, Outputs: []onnx.Value{{Name: "e", Type: dtype.Float32}},
	}
	for i, operator := range []string{"Neg", "Abs", "Abs", "Neg"} {
		g.Nodes = append(g.Nodes, onnx.Node{Operator: operator, Inputs: []string{"abcd"[i : i+1]}, Outputs: []string{"bcde"[i : i+1]}})
	}
	options, err := l.NewOptions(nil)
	require.NoError(t, err)
	defer options.Release()
	require.NoError(t, errors.Join(options.SetThreads(1), finish(options)))
	s, err := options.NewSession(capi.Model{Bytes: g.Model()})
	if err != nil {
		return 0, err
	}
	defer s.Release()
	call, err := s.NewCall()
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
	if err := call.Run(scope.Scope{}); err != nil {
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
	l, err := capi.Open(testenv.Library(t))
	require.NoError(t, err)
	p, hooks := newCopier(t, 5, 6)
	plugin, err := Register(l, p)
	require.NoError(t, err)
	onSecond := func(options capi.Options) error { return plugin.Append(options, p.Pools[1].Provider().Info()) }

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

	require.ErrorContains(t, plugin.Append(capi.Options{}, memoryinfo.Host), "does not serve cpu")
	_, err = Register(l, ExecutionProvider{Name: "Empty"})
	require.ErrorContains(t, err, "it has no device")
}

// The factory is made from a bare OrtApiBase, as when ORT loads libortshim.so.
func TestFactoryForAPluginLibrary(t *testing.T) {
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
	l, err := capi.At(capi.Base(client.Call("api_base", image.Symbol(capi.EntryPoint))))
	require.NoError(t, err)
	factory, err := Factory(l, p)
	require.NoError(t, err)

	environment, err := l.KeepEnv()
	require.NoError(t, err)
	api, env := l.API, uintptr(environment)
	require.EqualValues(t, 1, int32(client.Call("offer", api, env, cclient.String(path), uintptr(factory))))
	got, err := runCopies(t, l, func(options capi.Options) error {
		require.EqualValues(t, 1, int32(client.Call("choose", api, env, uintptr(options.Pointer), cclient.String("cuda:6"))))
		return nil
	})
	require.NoError(t, err)
	require.EqualValues(t, 2, got)
	require.NotZero(t, p.Pools[1].Stats().Allocs)
}
