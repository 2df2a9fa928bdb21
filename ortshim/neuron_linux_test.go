package ortshim_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/onnx"
	"github.com/ortshim/go-ortshim/internal/ort/neuronep"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/provider/neuron"
	"github.com/ortshim/go-ortshim/provider/neuron/neurontest"
	"github.com/ortshim/go-ortshim/tensor"
)

// A neuronRig is a runtime with a core of the fake. The test fails if it leaves
// anything in the core's pool or in libnrt.
type neuronRig struct {
	*testing.T
	neurontest.Fake
	rt   *ortshim.Runtime
	core tensor.Device
}

func neuronCore(id int) memoryinfo.Info { return must(memoryinfo.New(memoryinfo.Neuron, id)) }

func newNeuronRig(t *testing.T, id int) neuronRig {
	r := neuronRig{T: t, Fake: neurontest.Shared(t), rt: checkedRuntime(t)}
	r.core = must(r.rt.Device(neuronCore(id)))
	t.Cleanup(func() {
		assert.Zero(t, r.core.Memory.Stats().InUse)
		assert.Zero(t, r.core.Memory.Stats().BadFrees)
		r.rt.Trim()
		assert.Zero(t, r.Get(neurontest.Live))
	})
	return r
}

func (r neuronRig) load(g onnx.Graph, options ...ortshim.Option) *ortshim.Session {
	r.Helper()
	s, err := r.rt.LoadBytes(g.Model(), append(options, ortshim.OnDevice(r.core.Info()), ortshim.WithThreads(1))...)
	require.NoError(r, err)
	r.Cleanup(func() { assert.NoError(r, s.Close()) })
	return s
}

// traffic is what some work asked of libnrt.
type traffic struct{ writes, reads, copies, executions, allocations int }

func (r neuronRig) trafficOf(work func()) traffic {
	counters := []neurontest.Variable{neurontest.Writes, neurontest.Reads, neurontest.Copies, neurontest.Executions, neurontest.Allocations}
	for _, c := range counters {
		r.Set(c, 0)
	}
	work()
	return traffic{r.Get(counters[0]), r.Get(counters[1]), r.Get(counters[2]), r.Get(counters[3]), r.Get(counters[4])}
}

func pairs(names ...string) (values []onnx.Value) {
	for _, name := range names {
		values = append(values, onnx.Value{Name: name, Type: dtype.Float32, Shape: []int{2}})
	}
	return values
}

// neffNode applies op, add or mul, to two pairs of numbers on the device.
func neffNode(op, a, b, result string) onnx.Node {
	node := neuronep.Wrapper{
		Name: result, Inputs: pairs("a", "b"), Outputs: pairs("c"),
		NEFF: fmt.Appendf(nil, "toy-neff\ninput b float32 2\ninput a float32 2\noutput c float32 2 %s a b\x00\xff", op),
	}.Node()
	node.Inputs, node.Outputs = []string{a, b}, []string{result}
	return node
}

func negate(from, to string) onnx.Node {
	return onnx.Node{Operator: "Neg", Inputs: []string{from}, Outputs: []string{to}}
}

// sandwich computes -(-x + -x)², with the middle two steps on the device.
var sandwich = onnx.Graph{
	Name: "sandwich", Inputs: pairs("x"), Outputs: pairs("y"), Inner: pairs("doubled", "squared"),
	Nodes: []onnx.Node{
		negate("x", "negated"),
		neffNode("add", "negated", "negated", "doubled"),
		neffNode("mul", "doubled", "doubled", "squared"),
		negate("squared", "y"),
	},
}

func neffAdder() onnx.Graph {
	return onnx.Graph{Name: "adder", Inputs: pairs("x", "y"), Outputs: pairs("sum"), Nodes: []onnx.Node{neffNode("add", "x", "y", "sum")}}
}

func runSandwich(t *testing.T, s *ortshim.Session, x float32) error {
	out, err := s.Run(t.Context(), ortshim.Inputs{"x": vector(x, 1)})
	if err != nil {
		return err
	}
	defer out.Close()
	assert.Equal(t, []float32{-4 * x * x, -4}, floats(out["y"]))
	return nil
}

func TestNeuronBetweenCPUNodes(t *testing.T) {
	for id := range 2 {
		t.Run(neuronCore(id).String(), func(t *testing.T) {
			r := newNeuronRig(t, id)
			s := r.load(sandwich)
			require.NoError(t, runSandwich(t, s, 3))
			require.Equal(t, traffic{writes: 10, reads: 10, executions: 20}, r.trafficOf(func() {
				for x := range 10 {
					require.NoError(t, runSandwich(t, s, float32(x+1)))
				}
			}), "one copy in and one out, and no allocation")
		})
	}
}

func TestNeuronConcurrentRuns(t *testing.T) {
	r := newNeuronRig(t, 0)
	sessions := []*ortshim.Session{r.load(sandwich), r.load(sandwich)}
	var all sync.WaitGroup
	for worker := range 8 {
		all.Go(func() {
			for i := range 100 {
				assert.NoError(t, runSandwich(t, sessions[worker%2], float32(100*worker+i+1)))
			}
		})
	}
	all.Wait()
}

func TestNeuronValuesStayOnDeviceBetweenRuns(t *testing.T) {
	r := newNeuronRig(t, 0)
	s := r.load(neffAdder())
	in := must(addends().To(r.core))
	defer in.Close()
	sum := must(r.core.Zeros(dtype.Float32, 2))
	require.Equal(t, traffic{executions: 4}, r.trafficOf(func() {
		for range 4 {
			require.NoError(t, s.RunInto(t.Context(), in, ortshim.Outputs{"sum": sum}))
			in["x"], sum = sum, in["x"]
		}
	}))
	require.NoError(t, sum.Close())
	require.Equal(t, []float32{41, 82}, must(tensor.ToSlice[float32](in["x"])))
}

func TestNeuronOutputsFeedAnotherSession(t *testing.T) {
	r := newNeuronRig(t, 0)
	adder, next := r.load(neffAdder()), r.load(sandwich)
	var sum *tensor.Tensor
	require.Zero(t, r.trafficOf(func() { sum = mustRun(t, adder, addends(), ortshim.KeepOnDevice())["sum"] }).reads)
	require.Equal(t, r.core.Info(), sum.Info())
	// The first node is the CPU's, so ORT must fetch the input.
	require.Equal(t, []float32{-484, -1936}, floats(mustRun(t, next, ortshim.Inputs{"x": sum})["y"]))

	far := must(sum.To(must(r.rt.Device(neuronCore(1)))))
	defer far.Close()
	_, err := next.Run(t.Context(), ortshim.Inputs{"x": far})
	require.ErrorIs(t, err, ortshim.ErrDevice)
}

func TestNeuronGraphShapes(t *testing.T) {
	both := neuronep.Wrapper{
		Name: "both", Inputs: pairs("x", "y"), Outputs: pairs("sum", "product"),
		NEFF: []byte("toy-neff\ninput x float32 2\ninput y float32 2\noutput product float32 2 mul x y\noutput sum float32 2 add x y"),
	}.Node()
	for name, tc := range map[string]struct {
		graph onnx.Graph
		want  map[string][]float32
	}{
		"outputs in another order": {
			onnx.Graph{Nodes: []onnx.Node{both}, Outputs: pairs("sum", "product")},
			map[string][]float32{"sum": {11, 22}, "product": {10, 40}},
		},
		"an output that nothing reads": {
			onnx.Graph{Nodes: []onnx.Node{both}, Outputs: pairs("product"), Inner: pairs("sum")},
			map[string][]float32{"product": {10, 40}},
		},
		"values used on both sides": {
			onnx.Graph{
				Nodes:   []onnx.Node{both, negate("sum", "a"), negate("x", "b"), neffNode("mul", "sum", "b", "c")},
				Outputs: pairs("sum", "a", "b", "c"), Inner: pairs("product"),
			},
			map[string][]float32{"sum": {11, 22}, "a": {-11, -22}, "b": {-1, -2}, "c": {-11, -44}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			tc.graph.Name, tc.graph.Inputs = name, pairs("x", "y")
			got := map[string][]float32{}
			for name, value := range mustRun(t, newNeuronRig(t, 0).load(tc.graph), addends()) {
				got[name] = must(tensor.ToSlice[float32](value))
			}
			require.Equal(t, tc.want, got)
		})
	}
}

func TestNeuronWarnsOfAModelWithNoNEFF(t *testing.T) {
	if !testenv.Subprocess(t) { // which has the log to itself
		return
	}
	var logged strings.Builder
	log.SetOutput(&logged) // slog's default handler writes here
	r := newNeuronRig(t, 1)
	require.NoError(t, runSandwich(t, r.load(sandwich), 1))
	require.Empty(t, logged.String())

	s := must(r.rt.Load(testenv.Model(t, "add.onnx"), ortshim.OnDevice(r.core.Info())))
	defer s.Close()
	in := must(addends().To(r.core))
	defer in.Close()
	for range 2 {
		require.Equal(t, []float32{11, 22}, floats(mustRun(t, s, in)["sum"]))
	}
	require.Regexp(t, `^.* WARN .*no NEFF node.*add\.onnx.* device=neuron:1\n$`, logged.String(), "one line, for two runs")
}

func TestNeuronEveryCallMayFail(t *testing.T) {
	r := newNeuronRig(t, 0)
	var (
		s        *ortshim.Session
		absorbed int
	)
	failures := r.FailEach(t, neuron.StatusHardware, func() (err error) {
		if s, err = r.rt.LoadBytes(sandwich.Model(), ortshim.OnDevice(r.core.Info()), ortshim.WithThreads(1)); err != nil {
			return err
		}
		return runSandwich(t, s, 2)
	}, func(err error) {
		if err == nil {
			absorbed++
		} else {
			require.ErrorContains(t, err, "NRT_HW_ERROR")
		}
		if s != nil {
			require.NoError(t, runSandwich(t, s, 2), "the session survives %v", err)
			require.NoError(t, s.Close())
		}
		r.rt.Trim()
		require.Zero(t, r.Get(neurontest.Live), "objects left after %v", err)
	})
	require.NoError(t, s.Close())
	require.Greater(t, failures, 25)
	require.LessOrEqual(t, absorbed, 1, "only the request for a slab is made again")
}

func TestNeuronOutOfMemory(t *testing.T) {
	r := newNeuronRig(t, 0)
	s := r.load(neffAdder())
	in := must(addends().To(r.core))
	defer in.Close()
	// With the slab full, it is the kernel's request for its output that fails.
	rest := must(r.core.Uninitialized(dtype.Uint8, 256))
	defer rest.Close()
	r.Set(neurontest.Capacity, 0)
	var held []*tensor.Tensor
	for x, err := rest.Clone(); err == nil; x, err = rest.Clone() {
		held = append(held, x)
	}
	_, err := s.Run(t.Context(), in)
	r.Set(neurontest.Capacity, 1<<30)
	for _, x := range held {
		require.NoError(t, x.Close())
	}
	require.ErrorIs(t, err, ortshim.ErrOutOfMemory)
	require.ErrorContains(t, err, "NRT_RESOURCE")
	require.Equal(t, []float32{11, 22}, must(tensor.ToSlice[float32](mustRun(t, s, in)["sum"])))
}

func TestNeuronKeepsToASessionsLimit(t *testing.T) {
	s := newNeuronRig(t, 0).load(sandwich, ortshim.WithLimit(300)) // one block, not two
	require.ErrorIs(t, runSandwich(t, s, 1), ortshim.ErrOverLimit)
}

func TestNeuronUnderYalue(t *testing.T) {
	r := newNeuronRig(t, 0)
	if !ort.IsInitialized() {
		require.NoError(t, ort.InitializeEnvironment())
		defer ort.DestroyEnvironment() //nolint:errcheck // it was initialised above
	}
	options := must(ort.NewSessionOptions())
	defer options.Destroy()
	require.NoError(t, r.rt.Apply(options, ortshim.OnDevice(r.core.Info())))
	x, y := must(ort.NewTensor(ort.NewShape(2), []float32{3, 1})), must(ort.NewEmptyTensor[float32](ort.NewShape(2)))
	s := must(ort.NewAdvancedSessionWithONNXData(sandwich.Model(), []string{"x"}, []string{"y"}, []ort.Value{x}, []ort.Value{y}, options))
	require.NoError(t, s.Run())
	require.Equal(t, []float32{-36, -4}, y.GetData())
	for _, destroy := range []func() error{s.Destroy, x.Destroy, y.Destroy} {
		require.NoError(t, destroy())
	}
}

func TestNeuronCoreIsMissingOrBusy(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	fake, rt := neurontest.Shared(t), checkedRuntime(t)
	require.Contains(t, ortshim.Devices(), ortshim.DeviceStatus{Device: neuronCore(1), Description: "NeuronCore, libnrt 2.34.7"})
	core := must(rt.Device(neuronCore(0)))
	require.Zero(t, fake.Get(neurontest.Inits), "listing and opening claim no core")

	_, err := rt.LoadBytes(sandwich.Model(), ortshim.OnDevice(neuronCore(2)))
	require.ErrorContains(t, err, "sees 2 of the machine's 8 cores")
	fake.Set(neurontest.Busy, 1)
	_, err = rt.LoadBytes(sandwich.Model(), ortshim.OnDevice(neuronCore(0)))
	require.ErrorIs(t, err, neuron.ErrUnavailable)
	require.ErrorContains(t, err, "another process")
	_, err = core.Zeros(dtype.Float32, 1)
	require.ErrorIs(t, err, neuron.ErrUnavailable)
}

func TestNeuronRefusesBadModels(t *testing.T) {
	r := newNeuronRig(t, 0)
	for want, spoil := range map[string]func(*onnx.Graph, map[string]any){
		"it may be damaged":                       func(_ *onnx.Graph, a map[string]any) { a["ep_cache_context"] = "garbage" },
		"it is empty":                             func(_ *onnx.Graph, a map[string]any) { delete(a, "ep_cache_context") },
		"loaded from memory has no folder":        func(_ *onnx.Graph, a map[string]any) { a["embed_mode"] = 0 },
		`the inputs are ["b" "a"], not ["x" "y"]`: func(_ *onnx.Graph, a map[string]any) { delete(a, "notes") },
		"names 0 inputs and 0 outputs":            func(_ *onnx.Graph, a map[string]any) { a["notes"] = "{}" },

		"input 1 is omitted":                                 func(g *onnx.Graph, _ map[string]any) { g.Nodes[0].Inputs[1] = "" },
		`input "a" is float32[2] (8 bytes), not int32[2]`:    func(g *onnx.Graph, _ map[string]any) { g.Inputs[0].Type = dtype.Int32 },
		`output "c" is float32[2] (8 bytes), not float32[1]`: func(g *onnx.Graph, _ map[string]any) { g.Outputs[0].Shape = []int{1} },
	} {
		g := neffAdder()
		spoil(&g, g.Nodes[0].Attributes)
		_, err := r.rt.LoadBytes(g.Model(), ortshim.OnDevice(r.core.Info()))
		assert.ErrorContains(t, err, want)
	}

	g := neffAdder()
	g.Nodes[0].Attributes["source"] = "AnotherProvider"
	_, err := r.rt.LoadBytes(g.Model(), ortshim.OnDevice(r.core.Info()))
	require.Error(t, err, "the node is not ours to claim")
}

func TestNeuronChecksVaryingShapesAsItRuns(t *testing.T) {
	g := neffAdder()
	g.Inputs[0].Shape = []int{-1}
	s := newNeuronRig(t, 0).load(g)
	mustRun(t, s, addends())
	_, err := s.Run(t.Context(), ortshim.Inputs{"x": vector[float32](1), "y": vector[float32](1, 2)})
	require.ErrorContains(t, err, `input "a": the NEFF was compiled for float32[2], not float32[1]`)
}

func TestNeuronReadsOnlyFromTheModelsFolder(t *testing.T) {
	r, outer := newNeuronRig(t, 0), t.TempDir()
	folder, secret := filepath.Join(outer, "model"), filepath.Join(outer, "outside.neff")
	g := neffAdder()
	attributes := g.Nodes[0].Attributes
	neff := attributes["ep_cache_context"].([]byte)
	require.NoError(t, errors.Join(
		os.MkdirAll(filepath.Join(folder, "sub"), 0o700),
		os.WriteFile(secret, neff, 0o600),
		os.WriteFile(filepath.Join(folder, "sub", "inside.neff"), neff, 0o600),
		os.Symlink("../outside.neff", filepath.Join(folder, "link")),
		syscall.Mkfifo(filepath.Join(folder, "pipe"), 0o600)))

	for path, want := range map[string]string{
		"sub/inside.neff":        "",
		"../outside.neff":        "must stay inside the model's folder",
		"sub/../../outside.neff": "must stay inside the model's folder",
		secret:                   "must stay inside the model's folder",
		"link":                   "path escapes",
		"pipe":                   "not a regular file",
		"missing":                "no such file",
	} {
		attributes["embed_mode"], attributes["ep_cache_context"] = 0, path
		model := filepath.Join(folder, "model.onnx")
		require.NoError(t, os.WriteFile(model, g.Model(), 0o600))
		s, err := r.rt.Load(model, ortshim.OnDevice(r.core.Info()))
		if want != "" {
			assert.ErrorContains(t, err, want, path)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, []float32{11, 22}, must(tensor.ToSlice[float32](mustRun(t, s, addends())["sum"])))
		require.NoError(t, s.Close())
	}
}
