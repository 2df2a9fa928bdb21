package ortshim

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ortapi"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/cuda"
	"github.com/ortshim/go-ortshim/tensor"
)

var cudaBackend = backend{
	list:   func() ([]string, error) { return cuda.List(cuda.Config{}) },
	open:   openCUDA,
	attach: attachCUDA,
}

// gpus holds each open GPU by its number. Like its pools, it is never closed.
var gpus sync.Map

func openCUDA(id int) (tensor.Device, error) {
	gpu, err := cuda.Open(id, cuda.Config{})
	if err != nil {
		return tensor.Device{}, errors.Unwrap(err) // the caller names the device
	}
	memory, memoryErr := pool.New(gpu.Memory())
	pinned, pinnedErr := pool.New(gpu.Pinned())
	if err := errors.Join(memoryErr, pinnedErr); err != nil {
		return tensor.Device{}, errors.Join(err, gpu.Close())
	}
	gpus.Store(id, gpu)
	return tensor.Device{Memory: memory, Pinned: pinned}, nil
}

func attachCUDA(rt *Runtime, options unsafe.Pointer, device tensor.Device) error {
	id := device.Info().ID()
	gpu, _ := gpus.Load(id)
	stream := gpu.(*cuda.GPU).Stream()

	rt.mu.Lock()
	chosen := rt.config.CUDAOptions
	rt.mu.Unlock()
	settings, err := cudaSettings(chosen, id, stream)
	if err != nil {
		return err
	}
	if err := ortapi.AppendCUDA(rt.lib, options, device.Memory, settings); err != nil {
		return fmt.Errorf("%q: %w; the CUDA provider needs the build that `ortshim install --cuda` gets, and the CUDA and cuDNN libraries",
			rt.lib.Path, err)
	}
	return errors.Join(rt.lib.ReserveWeights(options), rt.lib.ShareOnStream(device.Memory, stream), rt.lib.Share(device.Pinned))
}

// cudaSettings returns the provider's settings: the user's, and those that keep
// all its work on the GPU's one stream.
func cudaSettings(chosen map[string]string, id int, stream uintptr) (map[string]string, error) {
	settings := map[string]string{
		"device_id":                 strconv.Itoa(id),
		"user_compute_stream":       strconv.FormatUint(uint64(stream), 10),
		"has_user_compute_stream":   "1", // without which the stream is dropped
		"do_copy_in_default_stream": "1",
	}
	for key, value := range chosen {
		var why string
		switch {
		case settings[key] != "":
			why = "ortshim sets it, to keep the pool in order"
		case key == "enable_cuda_graph" && value != "0":
			why = "a CUDA graph replays the addresses of blocks that the pool has since given to others"
		case key == "gpu_mem_limit" || key == "arena_extend_strategy":
			why = "the pool replaces the arena that it tunes; use Config.DeviceLimits"
		default:
			continue
		}
		return nil, fmt.Errorf("%q in Config.CUDAOptions: %w: %s", key, provider.ErrUnsupported, why)
	}
	maps.Copy(settings, chosen)
	return settings, nil
}
