package main

import (
	"errors"
	"fmt"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/cuda"
	"github.com/ortshim/go-ortshim/tensor"
)

// A copier times copies of one size.
type copier struct {
	*bench
	device  tensor.Device
	repeats int // between waits for the device
}

func (b *bench) copy() error {
	return withDevice(cuda.Config{}, func(_ *cuda.GPU, d tensor.Device) error {
		c, side := copier{b, d, b.scale(10, 1)}, b.scale(8192, 64) // far larger than the GPU's cache
		return errors.Join(
			c.plain(side),
			c.permute(dtype.Float32, []int{side, side}, 1, 0),
			c.permute(dtype.Float16, []int{side, side}, 1, 0),
			c.permute(dtype.Float32, []int{side / 32, 64, 64, 64}, 0, 2, 3, 1),
			c.permute(dtype.Float16, []int{side / 64, 512, 16, 64}, 0, 2, 1, 3),
			c.permute(dtype.Uint8, []int{side, side / 2, 3}, 2, 0, 1))
	})
}

// repeated returns a subject that queues a copy several times, and waits.
func (c copier) repeated(queue func() error) func() error {
	return func() error {
		for range c.repeats {
			if err := queue(); err != nil {
				return err
			}
		}
		return c.device.Synchronize()
	}
}

func (c copier) milliseconds(seconds float64) float64 { return seconds * 1e3 / float64(c.repeats) }

// plain compares copies of a square with one call of cuMemcpyAsync for as many bytes.
func (c copier) plain(side int) error {
	set := tensor.Set{}
	defer set.Close()
	size := 4 * side * side
	for name, kind := range map[string]tensor.Kind{"a": tensor.DevicePool, "b": tensor.DevicePool, "pinned": tensor.PinnedPool} {
		buffer, err := c.device.Alloc(tensor.Request{Size: 2 * size, Kinds: []tensor.Kind{kind}})
		if err != nil {
			return err
		}
		defer buffer.Close()
		if set[name], err = tensor.FromBuffer(buffer, 0, dtype.Float32, side, side); err != nil {
			return err
		}
		if set["wide "+name], err = tensor.FromBuffer(buffer, 0, dtype.Float32, side, 2*side); err != nil {
			return err
		}
	}
	var err error
	if set["slice"], err = set["wide b"].Slice(1, side/2, side/2+side); err != nil {
		return err
	}

	for _, row := range []struct{ name, dst, src string }{
		{"contiguous", "a", "b"}, {"sliced", "a", "slice"}, {"upload", "a", "pinned"}, {"download", "pinned", "a"},
	} {
		dst, src := set[row.dst], set[row.src]
		to, from := addressOf(dst), addressOf(src)
		seconds, err := c.race(
			c.repeated(func() error { return tensor.Copy(dst, src) }),
			c.repeated(func() error { return c.device.Memory.Provider().Copy(to, from, uint64(size)) }))
		if err != nil {
			return err
		}
		c.report(fmt.Sprintf("%s copy of %d MiB, ms", row.name, size/mib), c.milliseconds(seconds[0]), "cuMemcpyAsync", c.milliseconds(seconds[1]), 1/0.9)
	}
	return nil
}

// addressOf needs an open tensor.
func addressOf(t *tensor.Tensor) provider.Addr {
	lease, _ := t.Lease()
	defer lease.Release()
	return lease.Addr()
}

func (c copier) permute(typ dtype.Type, shape []int, order ...int) error {
	src, err := c.device.Zeros(typ, shape...)
	if err != nil {
		return err
	}
	defer src.Close()
	view, err := src.Transpose(order...)
	if err != nil {
		return err
	}
	defer view.Close()
	dst, err := c.device.Zeros(typ, view.Shape()...)
	if err != nil {
		return err
	}
	defer dst.Close()
	seconds, err := c.race(c.repeated(func() error { return tensor.Copy(dst, view) }))
	if err != nil {
		return err
	}
	return c.againstTorch(fmt.Sprintf("%s %v by %v, ms", typ, shape, order), c.milliseconds(seconds[0]),
		map[string]any{"dtype": typ.String(), "shape": shape, "order": order, "repeats": c.repeats})
}
