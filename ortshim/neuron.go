package ortshim

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/ort/neuronep"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider/neuron"
	"github.com/ortshim/go-ortshim/tensor"
)

var neuronBackend = backend{list: listNeuron, open: openNeuron, attach: attachNeuron}

// Listing and opening claim no core: libortshim.so offers every one to programs
// that may want only host memory.

func listNeuron() ([]string, error) {
	runtime, err := neuron.Open("")
	if err != nil {
		return nil, err
	}
	if _, err := runtime.Core(0); err != nil {
		return nil, err
	}
	descriptions := make([]string, len(runtime.Cores()))
	for id := range descriptions {
		descriptions[id] = fmt.Sprintf("NeuronCore, libnrt %s", runtime.Version())
	}
	return descriptions, nil
}

func openNeuron(id int) (tensor.Device, error) {
	runtime, err := neuron.Open("")
	if err != nil {
		return tensor.Device{}, err
	}
	core, err := runtime.Core(id)
	if err != nil {
		return tensor.Device{}, err
	}
	memory, err := pool.New(core.Memory())
	return tensor.Device{Memory: memory}, err
}

// neuronPlugins has a plugin for each core in use. One for all would hold only
// eight, and a machine may have over a hundred.
var neuronPlugins = struct {
	sync.Mutex
	byPool map[*pool.Pool]*capi.Plugin
}{byPool: map[*pool.Pool]*capi.Plugin{}}

func attachNeuron(rt *Runtime, options unsafe.Pointer, device tensor.Device) error {
	// Reported through ORT, a busy core would be only text.
	if err := device.Memory.Provider().(*neuron.Memory).Core().Runtime().Claim(); err != nil {
		return err
	}
	neuronPlugins.Lock()
	defer neuronPlugins.Unlock()
	plugin := neuronPlugins.byPool[device.Memory]
	if plugin == nil {
		var err error
		if plugin, err = rt.lib.Register(neuronep.New(device.Memory)); err != nil {
			return err
		}
		neuronPlugins.byPool[device.Memory] = plugin
	}
	return plugin.Append(options, device.Info())
}
