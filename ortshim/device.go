package ortshim

import (
	"fmt"
	"unsafe"

	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/tensor"
)

// A backend is how one kind of device joins ortshim. Adding a device means
// writing its provider, and an entry in backendOf.
type backend struct {
	// list describes each device of the kind, by number, or says why there is none.
	list func() ([]string, error)
	// open returns a device's pools. It succeeds at most once for each number.
	open func(id int) (tensor.Device, error)
	// attach makes sessions with these OrtSessionOptions of rt.lib run on the
	// device and allocate from its pools.
	attach func(rt *Runtime, options unsafe.Pointer, device tensor.Device) error
}

func backendOf(kind memoryinfo.Kind) (backend, error) {
	b, ok := map[memoryinfo.Kind]backend{
		memoryinfo.CUDA:   cudaBackend,
		memoryinfo.Metal:  metalBackend,
		memoryinfo.Neuron: neuronBackend,
	}[kind]
	if !ok {
		return b, fmt.Errorf("%s is not a device that sessions run on: %w", kind, provider.ErrUnsupported)
	}
	return b, nil
}

// Device returns a device, such as the one that memoryinfo.Parse("cuda:0") names,
// on which to put tensors. Sessions on that device share its pools.
func (rt *Runtime) Device(info memoryinfo.Info) (tensor.Device, error) {
	device, err := rt.device(info)
	if err != nil {
		return device, fmt.Errorf("ortshim: %w", err)
	}
	return device, nil
}

func (rt *Runtime) device(info memoryinfo.Info) (tensor.Device, error) {
	if info == memoryinfo.Host {
		return tensor.CPU, nil
	}
	rt.opening.Lock()
	defer rt.opening.Unlock()
	if device, ok := rt.devices[info]; ok {
		return device, nil
	}
	var device tensor.Device
	b, err := backendOf(info.Kind())
	if err == nil {
		device, err = b.open(info.ID())
	}
	if err != nil {
		return device, fmt.Errorf("open %s: %w", info, err)
	}
	rt.devices[info] = device

	rt.mu.Lock()
	defer rt.mu.Unlock()
	for _, p := range []*pool.Pool{device.Memory, device.Pinned} {
		if p != nil {
			if err := rt.configure(rt.budgetOf(p)); err != nil {
				return device, err
			}
		}
	}
	return device, nil
}

// attach puts sessions with these OrtSessionOptions on a device.
func (rt *Runtime) attach(options unsafe.Pointer, device tensor.Device) error {
	if device.Info() == memoryinfo.Host {
		return nil
	}
	b, err := backendOf(device.Info().Kind())
	if err == nil {
		err = b.attach(rt, options, device)
	}
	if err != nil {
		return fmt.Errorf("run on %s: %w", device, err)
	}
	return nil
}

// A DeviceStatus describes a device, or says why there is none of its kind.
type DeviceStatus struct {
	Device      memoryinfo.Info
	Description string
	Err         error // nil if the device is usable
}

// Devices looks for accelerators. It returns a status for each that it finds,
// and one with an error for each kind of which it finds none.
func Devices() (all []DeviceStatus) {
	for _, kind := range memoryinfo.Kinds() {
		b, err := backendOf(kind)
		if err != nil {
			continue // host memory, of one sort or another
		}
		descriptions, err := b.list()
		if err != nil {
			descriptions = []string{""}
		}
		for id, description := range descriptions {
			info, _ := memoryinfo.New(kind, id)
			all = append(all, DeviceStatus{info, description, err})
		}
	}
	return all
}
