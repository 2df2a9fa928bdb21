// Package device opens accelerators, and puts sessions on them. Adding a kind of
// device means writing its provider, and an entry in backends.
package device

import (
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/sys/fork"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/tensor"
)

// A backend is how one kind of device joins ortshim.
type backend struct {
	// list describes each device of the kind, by number, or says why there is none.
	list func() ([]string, error)
	// open returns a device's pools. It succeeds at most once for each number.
	open func(id int) (tensor.Device, error)
	// attach makes sessions with these options run on the device and allocate from
	// its pools. The settings are the user's, for ORT's CUDA provider.
	attach func(options capi.Options, device tensor.Device, settings map[string]string) error
}

var backends = map[memoryinfo.Kind]backend{
	memoryinfo.CUDA:   {listCUDA, openCUDA, attachCUDA},
	memoryinfo.Metal:  {listMetal, openMetal, attachMetal},
	memoryinfo.Neuron: {listNeuron, openNeuron, attachNeuron},
}

// ErrForked reports a device whose driver was started before a fork.
var ErrForked = errors.New("its driver does not survive a fork; first use it in the child")

var (
	mu     sync.Mutex // held while a driver starts
	opened = map[memoryinfo.Info]tensor.Device{}

	started      = fork.NewMap[memoryinfo.Kind, bool]("drivers")
	startedEarly = maps.Collect(started.All()) // by a forked child's parent
)

// Open returns a device, which lasts as long as the process.
func Open(info memoryinfo.Info) (tensor.Device, error) {
	if info == memoryinfo.Host {
		return tensor.CPU, nil
	}
	mu.Lock()
	defer mu.Unlock()
	device, err := opened[info], error(nil)
	switch b, known := backends[info.Kind()]; {
	case device.Memory != nil:
		return device, nil
	case !known:
		err = fmt.Errorf("%s is not a device that sessions run on: %w", info.Kind(), provider.ErrUnsupported)
	case startedEarly[info.Kind()]:
		err = ErrForked
	default:
		device, err = b.open(info.ID())
	}
	if err != nil {
		return tensor.Device{}, fmt.Errorf("open %s: %w", info, err)
	}
	opened[info] = device
	started.Store(info.Kind(), true)
	return device, nil
}

// Attach puts sessions with these options on a device other than the host.
func Attach(options capi.Options, device tensor.Device, cudaSettings map[string]string) error {
	if err := backends[device.Info().Kind()].attach(options, device, cudaSettings); err != nil {
		return fmt.Errorf("run on %s: %w", device, err)
	}
	return nil
}

// A Status describes a device, or says why there is none of its kind.
type Status struct {
	Device      memoryinfo.Info
	Description string
	Err         error
}

// List returns a status for each device of a kind, or one with an error. It
// returns none for host memory, of whatever sort.
func List(kind memoryinfo.Kind) (all []Status) {
	b, known := backends[kind]
	if !known {
		return nil
	}
	descriptions, err := b.list()
	if err != nil {
		descriptions = []string{""}
	}
	for id, description := range descriptions {
		info, _ := memoryinfo.New(kind, id)
		all = append(all, Status{info, description, err})
	}
	return all
}
