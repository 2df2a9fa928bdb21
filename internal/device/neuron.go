package device

import (
	"fmt"
	"sync"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/ort/neuronep"
	"github.com/ortshim/go-ortshim/internal/ort/plugin"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider/neuron"
	"github.com/ortshim/go-ortshim/tensor"
)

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
	byPool map[*pool.Pool]*plugin.Plugin
}{byPool: map[*pool.Pool]*plugin.Plugin{}}

func attachNeuron(options capi.Options, device tensor.Device, _ map[string]string) error {
	// Reported through ORT, a busy core would be only text.
	if err := device.Memory.Provider().(*neuron.Memory).Core().Runtime().Claim(); err != nil {
		return err
	}
	neuronPlugins.Lock()
	defer neuronPlugins.Unlock()
	registered := neuronPlugins.byPool[device.Memory]
	if registered == nil {
		var err error
		if registered, err = plugin.Register(options.Library, neuronep.New(device.Memory)); err != nil {
			return err
		}
		neuronPlugins.byPool[device.Memory] = registered
	}
	return registered.Append(options, device.Info())
}
