package ortshim

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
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

// gpus holds each open *gpu by its number. Like its pools, it is never closed.
var gpus sync.Map

type gpu struct {
	*cuda.GPU

	mu    sync.Mutex
	usher *capi.Plugin // of the Runtime's library; nil until the first session
}

func openCUDA(id int) (tensor.Device, error) {
	g, err := cuda.Open(id, cuda.Config{})
	if err != nil {
		return tensor.Device{}, errors.Unwrap(err) // the caller names the device
	}
	memory, memoryErr := pool.New(g.Memory())
	pinned, pinnedErr := pool.New(g.Pinned())
	if err := errors.Join(memoryErr, pinnedErr); err != nil {
		return tensor.Device{}, errors.Join(err, g.Close())
	}
	gpus.Store(id, &gpu{GPU: g})
	return tensor.Device{Memory: memory, Pinned: pinned}, nil
}

func attachCUDA(rt *Runtime, options unsafe.Pointer, device tensor.Device) error {
	id := device.Info().ID()
	if id != 0 && !hasUsher {
		return fmt.Errorf("%w: on %s, sessions run only on cuda:0; choose the GPU with CUDA_VISIBLE_DEVICES", provider.ErrUnsupported, runtime.GOOS)
	}
	opened, _ := gpus.Load(id)
	g := opened.(*gpu)

	rt.mu.Lock()
	chosen := rt.config.CUDAOptions
	rt.mu.Unlock()
	settings, err := cudaSettings(chosen, id, g.Stream())
	if err != nil {
		return err
	}
	if err := capi.AppendCUDA(rt.lib, options, device.Memory, settings); err != nil {
		return err
	}
	err = errors.Join(rt.lib.ReserveWeights(options), rt.lib.ShareOnStream(device.Memory, g.Stream()), rt.lib.Share(device.Pinned))
	if err != nil || !hasUsher {
		return err
	}
	return g.appendUsher(rt.lib, options, device.Memory)
}

// Only on Linux can a program be its own plugin.
const hasUsher = runtime.GOOS == "linux"

// appendUsher makes up for what the CUDA provider leaves to whoever gives it a
// stream. It does not select the GPU on a run's thread, which for a goroutine may
// be any. And it has one cuDNN handle for all of a session's runs, though two
// threads may not use one at once.
func (g *gpu) appendUsher(lib *capi.Library, options unsafe.Pointer, memory *pool.Pool) (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.usher == nil {
		if g.usher, err = lib.NewUsher(memory, g.MakeCurrent); err != nil {
			return err
		}
	}
	return g.usher.Append(options, memory.Provider().Info())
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
		case key == "enable_cuda_graph" && value != "0" && !strings.EqualFold(value, "false"):
			why = "a CUDA graph replays the addresses of blocks that the pool has since given to others"
		case key == "gpu_mem_limit" || key == "arena_extend_strategy":
			why = "the pool replaces the arena that it tunes; use Config.DeviceLimits"
		case strings.HasPrefix(key, "gpu_external_"):
			why = "the pool is the allocator"
		default:
			continue
		}
		return nil, fmt.Errorf("%q in Config.CUDAOptions: %w: %s", key, provider.ErrUnsupported, why)
	}
	maps.Copy(settings, chosen)
	return settings, nil
}
