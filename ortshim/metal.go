package ortshim

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/metal"
	"github.com/ortshim/go-ortshim/tensor"
)

var metalBackend = backend{list: listMetal, open: openMetal, attach: attachMetal}

var metalProvider = sync.OnceValues(metal.Open)

func listMetal() ([]string, error) {
	if _, err := metalProvider(); err != nil {
		return nil, err
	}
	return []string{"buffers shared with the default GPU, for CPU sessions"}, nil
}

func openMetal(id int) (tensor.Device, error) {
	if id != 0 {
		return tensor.Device{}, fmt.Errorf("%w: only the default GPU, metal:0, is used", provider.ErrUnsupported)
	}
	p, err := metalProvider()
	if err != nil {
		return tensor.Device{}, err
	}
	memory, err := pool.New(p)
	return tensor.Device{Memory: memory}, err
}

// attachMetal refuses, or a caller who asked for the GPU would silently get the
// CPU.
func attachMetal(*Runtime, unsafe.Pointer, tensor.Device) error {
	return fmt.Errorf("%w: ONNX Runtime has no Metal kernels; leave out OnDevice, and a session uses Metal tensors in place", provider.ErrUnsupported)
}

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
	p, err := metalProvider()
	if err != nil {
		return 0, 0, err
	}
	return p.Locate(lease.Addr())
}
