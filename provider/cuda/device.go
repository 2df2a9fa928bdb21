package cuda

import (
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/cuda/internal/driver"
)

// maxSize is more than any address space holds. The driver is not asked for
// more, since it may call such a size invalid rather than too large.
const maxSize = 1 << 47

// device is the provider of a GPU's own memory.
type device struct {
	gpu     *GPU
	info    memoryinfo.Info
	staging staging
	kernels kernels
}

func (d *device) Info() memoryinfo.Info { return d.info }

// Kernels count on the alignment that cudaMalloc gives.
func (*device) Layout() provider.Layout { return provider.Layout{Align: 256} }

func (d *device) Alloc(size uint64) (provider.Addr, error) {
	if size > maxSize {
		return 0, driver.Exhausted("cuMemAlloc")
	}
	return d.gpu.context.Alloc(size)
}

func (d *device) Free(addr provider.Addr, _ uint64) error {
	return d.gpu.afterWork(func() error { return d.gpu.context.Free(addr) })
}

func (d *device) Read(dst []byte, src provider.Addr) error {
	if addr, ok := d.gpu.pinned.find(dst); ok {
		return d.copyNow(addr, src, len(dst))
	}
	return d.staging.read(dst, src)
}

func (d *device) Write(dst provider.Addr, src []byte) error {
	if addr, ok := d.gpu.pinned.find(src); ok {
		return d.copyNow(dst, addr, len(src))
	}
	return d.staging.write(dst, src)
}

func (d *device) copyNow(dst, src provider.Addr, size int) error {
	if err := d.Copy(dst, src, uint64(size)); err != nil {
		return err
	}
	return d.Synchronize()
}

func (d *device) Copy(dst, src provider.Addr, size uint64) error {
	return d.gpu.stream.Copy(dst, src, size)
}

func (d *device) Fill(dst provider.Addr, size uint64, value byte) error {
	return d.gpu.stream.Fill(dst, size, value)
}

func (d *device) CopyStrided(c provider.StridedCopy) error { return d.kernels.copy(&c) }

func (d *device) Synchronize() error { return d.gpu.stream.Synchronize() }
