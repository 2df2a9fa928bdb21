package main

import (
	"errors"

	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider/cuda"
	"github.com/ortshim/go-ortshim/tensor"
)

// withDevice lends use cuda:0, with new pools.
func withDevice(config cuda.Config, use func(*cuda.GPU, tensor.Device) error) (err error) {
	gpu, err := cuda.Open(0, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gpu.Close()) }()
	var d tensor.Device
	if d.Memory, err = pool.New(gpu.Memory()); err != nil {
		return err
	}
	defer d.Memory.Close()
	if d.Pinned, err = pool.New(gpu.Pinned()); err != nil {
		return err
	}
	defer d.Pinned.Close()
	return use(gpu, d)
}
