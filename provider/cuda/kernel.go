package cuda

import (
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/cuda/internal/driver"
)

//go:embed copy.ptx
var copyTemplate string

// elements gives the PTX for an element of 1<<i bytes.
var elements = [...]struct{ kind, value string }{
	{"u8", "%v0"}, {"u16", "%v0"}, {"u32", "%v0"}, {"v2.u32", "{%v0, %v1}"}, {"v4.u32", "{%v0, %v1, %v2, %v3}"},
}

func copyPTX(shift int) string {
	e := elements[shift]
	return strings.NewReplacer("TYPE", e.kind, "VALUE", e.value, "SIZE", strconv.Itoa(1<<shift)).Replace(copyTemplate)
}

// kernels compiles the copy for each size of element when it is first needed.
type kernels struct {
	gpu *GPU

	mu       sync.Mutex
	compiled [len(elements)]*driver.Kernel
	refusal  error // the driver cannot compile PTX
}

func (k *kernels) copy(c *provider.StridedCopy) error {
	p, launch, shift := planCopy(c)
	if launch.Grid[0] == 0 {
		return fmt.Errorf("%w: too many elements for one launch", provider.ErrUnsupported)
	}
	kernel, err := k.get(shift)
	if err != nil {
		return err
	}
	return k.gpu.stream.Launch(kernel, launch, unsafe.Pointer(p))
}

func (k *kernels) get(shift int) (_ *driver.Kernel, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.compiled[shift] == nil && k.refusal == nil {
		k.compiled[shift], err = k.gpu.context.Compile(copyPTX(shift), "copy")
		if e, ok := errors.AsType[*Error](err); !ok || !strings.HasPrefix(e.Name, "CUDA_ERROR_JIT_") {
			return k.compiled[shift], err
		}
		k.refusal = fmt.Errorf("%w: %w", provider.ErrUnsupported, err)
	}
	return k.compiled[shift], k.refusal
}

// close needs the stream to be idle.
func (k *kernels) close() (err error) {
	for _, kernel := range k.compiled {
		if kernel != nil {
			err = errors.Join(err, kernel.Unload())
		}
	}
	return err
}
