package ortshim

import (
	"fmt"

	"github.com/ortshim/go-ortshim/internal/device"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/provider/metal"
	"github.com/ortshim/go-ortshim/tensor"
)

// MetalBuffer returns the id<MTLBuffer> that holds a tensor on metal:0, and the
// offset in bytes of its first element. The buffer is not retained, and other
// tensors share it: keep t open until the GPU has finished, and stay within its
// elements.
func MetalBuffer(t *tensor.Tensor) (buffer metal.Buffer, offset int, err error) {
	lease, err := t.Lease()
	if err != nil {
		return 0, 0, err
	}
	defer lease.Release()
	if t.Info().Kind() != memoryinfo.Metal {
		return 0, 0, fmt.Errorf("ortshim: %w: %s has no Metal buffer; move it with To", ErrDevice, t)
	}
	p, err := device.Metal()
	if err != nil {
		return 0, 0, err
	}
	return p.Locate(lease.Addr())
}
