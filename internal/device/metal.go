package device

import (
	"fmt"
	"sync"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/metal"
	"github.com/ortshim/go-ortshim/tensor"
)

// Metal returns the process's one provider of Metal memory.
var Metal = sync.OnceValues(metal.Open)

func listMetal() ([]string, error) {
	if _, err := Metal(); err != nil {
		return nil, err
	}
	return []string{"buffers shared with the default GPU, for CPU sessions"}, nil
}

func openMetal(id int) (tensor.Device, error) {
	if id != 0 {
		return tensor.Device{}, fmt.Errorf("%w: only the default GPU, metal:0, is used", provider.ErrUnsupported)
	}
	p, err := Metal()
	if err != nil {
		return tensor.Device{}, err
	}
	memory, err := pool.New(p)
	return tensor.Device{Memory: memory}, err
}

// attachMetal refuses, or a caller who asked for the GPU would silently get the
// CPU.
func attachMetal(capi.Options, tensor.Device, map[string]string) error {
	return fmt.Errorf("%w: ONNX Runtime has no Metal kernels; leave out OnDevice, and a session uses Metal tensors in place", provider.ErrUnsupported)
}
