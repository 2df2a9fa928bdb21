package ortshim

import (
	"slices"

	"github.com/ortshim/go-ortshim/memoryinfo"
)

// KeepOnDevice leaves the run's outputs on the session's device, from where they
// can feed another run with no copy. Without it they are copied to the host.
// Strings, sequences and maps always are.
func KeepOnDevice() RunOption { return func(s *runSettings) { s.keepOnDevice = true } }

// execute runs the call that feed and aim have filled.
func (r *runner) execute() error {
	if r.s.device.Memory == nil {
		return r.call.Run()
	}
	r.s.residence.RLock()
	defer r.s.residence.RUnlock()
	if r.s.residence.away != nil {
		return ErrSuspended
	}
	device := r.s.device.Info()
	stays := func(t target) bool { return !t.direct && t.memory == device }
	if !slices.ContainsFunc(r.targets, stays) {
		return r.call.Run()
	}
	return r.call.RunTo(func(n int) memoryinfo.Info {
		if stays(r.targets[n]) {
			return device
		}
		return memoryinfo.Host
	})
}
