package ortshim

import (
	"fmt"

	"github.com/ortshim/go-ortshim/internal/device"
	"github.com/ortshim/go-ortshim/internal/engine"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/tensor"
)

// Device returns a device, such as the one that memoryinfo.Parse("cuda:0") names,
// on which to put tensors. Sessions on that device share its pools.
func (rt *Runtime) Device(info memoryinfo.Info) (tensor.Device, error) {
	d, err := engine.Device(info)
	if err != nil {
		return d, fmt.Errorf("ortshim: %w", err)
	}
	return d, nil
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
		for _, status := range device.List(kind) {
			all = append(all, DeviceStatus(status))
		}
	}
	return all
}
