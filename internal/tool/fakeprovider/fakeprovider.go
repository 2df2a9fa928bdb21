// Package fakeprovider takes the place of ORT's CUDA execution provider, so that
// ORT's small CPU build can allocate, copy and run nodes on a GPU's memory, real
// or fake.
//
// It runs only nodes that move data. Like the provider that it stands for, it
// returns with their work still queued.
package fakeprovider

import (
	"sync"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/ort/plugin"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/tensor"
)

var state = struct {
	sync.Mutex
	plugins  map[*pool.Pool]*plugin.Plugin
	settings map[string]string
}{plugins: map[*pool.Pool]*plugin.Plugin{}}

// Install puts later CUDA sessions on the fake provider, until restore is called.
// Neither may overlap the loading of a session.
func Install() (restore func()) {
	before := capi.AppendCUDA
	capi.AppendCUDA = appendTo
	return func() { capi.AppendCUDA = before }
}

// Settings returns what the CUDA provider would last have been given.
func Settings() map[string]string {
	state.Lock()
	defer state.Unlock()
	return state.settings
}

func appendTo(options capi.Options, memory *pool.Pool, settings map[string]string) (err error) {
	state.Lock()
	defer state.Unlock()
	state.settings = settings
	if state.plugins[memory] == nil {
		state.plugins[memory], err = plugin.Register(options.Library, plugin.ExecutionProvider{
			Name: "OrtshimFakeExecutionProvider", Pools: []*pool.Pool{memory}, Claims: claims, Compile: compile,
		})
		if err != nil {
			return err
		}
	}
	return state.plugins[memory].Append(options, memory.Provider().Info())
}

// reverse names the one Transpose that is claimed: it reverses all the axes.
const reverse = "reverse"

func claims(node *capi.Node) bool { return node.Operator == "Concat" || node.Name == reverse }

type kernel struct {
	device       tensor.Device
	inputs, axis int
	reverses     bool
}

func compile(node *capi.Node, memory *pool.Pool) (plugin.Kernel, error) {
	axis, _ := node.Int("axis")
	return &kernel{tensor.Device{Memory: memory}, len(node.Inputs), int(axis), node.Name == reverse}, nil
}

func (*kernel) Close() error { return nil }

// Compute joins the inputs, reversed if need be. The tensors own no memory, and
// so need no Close.
func (k *kernel) Compute(c *plugin.Computation) (err error) {
	parts := make([]*tensor.Tensor, k.inputs)
	for i := range parts {
		in, err := c.Input(i, nil)
		if err == nil {
			parts[i], err = k.view(in)
		}
		if err == nil && k.reverses {
			order := make([]int, len(in.Shape))
			for axis := range order {
				order[axis] = len(order) - 1 - axis
			}
			parts[i], err = parts[i].Transpose(order...)
		}
		if err != nil {
			return err
		}
	}

	out := capi.Contents{Type: parts[0].Type(), Shape: parts[0].Shape()}
	axis := (k.axis + len(out.Shape)) % len(out.Shape)
	for _, part := range parts[1:] {
		out.Shape[axis] += part.Dim(axis)
	}
	if out.Addr, err = c.Output(0, out.Type, out.Shape); err != nil {
		return err
	}
	whole, err := k.view(out)
	for start := 0; err == nil && len(parts) > 0; parts = parts[1:] {
		err = tensor.Assign(whole, axis, start, parts[0])
		start += parts[0].Dim(axis)
	}
	return err
}

func (k *kernel) view(c capi.Contents) (*tensor.Tensor, error) {
	size, err := tensor.SizeOf(c.Type, c.Shape...)
	if err != nil {
		return nil, err
	}
	return tensor.FromForeign(tensor.Foreign{Device: k.device, Addr: c.Addr, Size: size}, c.Type, c.Shape...)
}
