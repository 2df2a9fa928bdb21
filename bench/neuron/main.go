// Command neuron measures what ortshim adds to each run of a NEFF: the time of a
// one-node Neuron session, less that of a CPU session with one Identity node. It
// runs on the fake libnrt, so it says nothing of a device's own time.
//
//	make fakes
//	LD_LIBRARY_PATH=build/fake go run ./bench/neuron
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/onnx"
	"github.com/ortshim/go-ortshim/internal/ort/neuronep"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

const (
	target       = 10 * time.Microsecond
	rounds, runs = 601, 100 // a round is shorter than a time slice
)

var (
	x = []onnx.Value{{Name: "x", Type: dtype.Float32, Shape: []int{4}}}
	y = []onnx.Value{{Name: "y", Type: dtype.Float32, Shape: []int{4}}}

	identity = onnx.Node{Operator: "Identity", Inputs: []string{"x"}, Outputs: []string{"y"}}
	neff     = neuronep.Wrapper{Inputs: x, Outputs: y, NEFF: []byte("toy-neff\ninput x float32 4\noutput y float32 4 copy x")}.Node()
)

// A contestant is one way to copy x to y.
type contestant struct {
	name            string
	node            onnx.Node
	session, values memoryinfo.Info

	run, close func() error
	times      []time.Duration // of one run, in each round
}

func main() {
	if err := measure(); err != nil {
		log.Fatal(err)
	}
}

func measure() error {
	rt, err := ortshim.Install(ortshim.Config{})
	if err != nil {
		return err
	}
	core, _ := memoryinfo.New(memoryinfo.Neuron, 0)
	all := []*contestant{
		{name: "Identity on the CPU", node: identity},
		{name: "NEFF, tensors on the device", node: neff, session: core, values: core},
		{name: "NEFF, tensors on the host", node: neff, session: core},
	}
	for _, c := range all {
		if err := c.prepare(rt); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		defer c.close() //nolint:errcheck // the figures are printed by then
	}
	for range rounds { // in turn, so that a noisy moment touches all alike
		for _, c := range all {
			start := time.Now()
			for range runs {
				if err := c.run(); err != nil {
					return err
				}
			}
			c.times = append(c.times, time.Since(start)/runs)
		}
	}

	fmt.Printf("ONNX Runtime %s, fake libnrt; median of %d rounds of %d runs\n", rt.Version(), rounds, runs)
	base := all[0].median()
	fmt.Printf("%-28s %8v\n", all[0].name, base)
	for _, c := range all[1:] {
		verdict := "met"
		if c.median()-base > target {
			verdict = "MISSED"
		}
		fmt.Printf("%-28s %8v  overhead %v (target %v: %s)\n", c.name, c.median(), c.median()-base, target, verdict)
	}
	return nil
}

// prepare loads a session and checks its answer.
func (c *contestant) prepare(rt *ortshim.Runtime) error {
	model := onnx.Graph{Name: "copy", Nodes: []onnx.Node{c.node}, Inputs: x, Outputs: y}.Model()
	s, errLoad := rt.LoadBytes(model, ortshim.OnDevice(c.session), ortshim.WithThreads(1))
	device, errDevice := rt.Device(c.values)
	want := []float32{1, 2, 3, 4}
	source, errSource := tensor.FromSlice(want, 4)
	from, errFrom := source.To(device)
	to, errTo := device.Zeros(dtype.Float32, 4)
	if err := errors.Join(errLoad, errDevice, errSource, errFrom, errTo); err != nil {
		return err
	}
	in, out := ortshim.Inputs{"x": from}, ortshim.Outputs{"y": to}
	c.run = func() error { return s.RunInto(context.Background(), in, out) }
	c.close = func() error { return errors.Join(s.Close(), in.Close(), out.Close()) }
	if err := c.run(); err != nil {
		return err
	}
	got, err := tensor.ToSlice[float32](to)
	if err == nil && !slices.Equal(got, want) {
		err = fmt.Errorf("got %v, want %v", got, want)
	}
	return err
}

func (c *contestant) median() time.Duration { return slices.Sorted(slices.Values(c.times))[rounds/2] }
