package device

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/ortshim/go-ortshim/internal/ort/allocator"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/ort/plugin"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/cuda"
	"github.com/ortshim/go-ortshim/tensor"
)

func listCUDA() ([]string, error) { return cuda.List(cuda.Config{}) }

// gpus holds each open *gpu by its number. Like its pools, it is never closed.
var gpus sync.Map

type gpu struct {
	*cuda.GPU

	mu     sync.Mutex
	serial *plugin.Plugin // nil until the first session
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

func attachCUDA(options capi.Options, device tensor.Device, chosen map[string]string) error {
	id := device.Info().ID()
	if id != 0 && !hasPlugins {
		return fmt.Errorf("%w: on %s, sessions run only on cuda:0; choose the GPU with CUDA_VISIBLE_DEVICES", provider.ErrUnsupported, runtime.GOOS)
	}
	opened, _ := gpus.Load(id)
	g := opened.(*gpu)

	settings, err := cudaSettings(chosen, id, g.Stream())
	if err != nil {
		return err
	}
	if err := capi.AppendCUDA(options, device.Memory, settings); err != nil {
		return err
	}
	err = errors.Join(
		options.SetEntry("session.use_device_allocator_for_initializers", "1"), // so that weights come through Reserve
		allocator.RegisterOnStream(options.Library, device.Memory, g.Stream()),
		allocator.Register(options.Library, device.Pinned))
	if err != nil || !hasPlugins {
		return err
	}
	return g.appendSerial(options, device.Memory)
}

// Only on Linux can a program be its own plugin.
const hasPlugins = runtime.GOOS == "linux"

// appendSerial makes up for what the CUDA provider leaves to whoever gives it a
// stream. It does not select the GPU on a run's thread, which for a goroutine may
// be any. And it has one cuDNN handle for all of a session's runs, though two
// threads may not use one at once.
func (g *gpu) appendSerial(options capi.Options, memory *pool.Pool) (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.serial == nil {
		if g.serial, err = plugin.RegisterSerial(options.Library, memory, g.MakeCurrent); err != nil {
			return err
		}
	}
	return g.serial.Append(options, memory.Provider().Info())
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
