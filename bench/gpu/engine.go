package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
	"unsafe"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/tool/fakeprovider"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/provider/cuda"
	"github.com/ortshim/go-ortshim/tensor"
)

// An engine is ORT, with the options for a session on our pools and for one as
// Microsoft ships it: on its own arena and streams.
type engine struct {
	rt          *ortshim.Runtime
	lib         *capi.Library
	info        memoryinfo.Info
	device      tensor.Device
	gauge       *cuda.GPU
	ours, stock []ortshim.Option
	base        *ort.SessionOptions // of stock
}

// native returns the OrtSessionOptions that is all that yalue's options hold.
func (e *engine) native(options *ort.SessionOptions) capi.Options {
	return capi.Options{Library: e.lib, Pointer: *(*unsafe.Pointer)(unsafe.Pointer(options))}
}

func newEngine() (_ *engine, err error) {
	// The default search tries every kernel on every new shape, and would be all
	// that was measured.
	settings := map[string]string{"cudnn_conv_algo_search": "HEURISTIC"}
	e := new(engine)
	e.info, _ = memoryinfo.New(memoryinfo.CUDA, 0)
	if e.rt, err = ortshim.Install(ortshim.Config{CUDAOptions: settings}); err != nil {
		return nil, err
	}
	if e.device, err = e.rt.Device(e.info); err != nil {
		return nil, err
	}
	if e.lib, err = capi.Open(e.rt.Library()); err != nil {
		return nil, err
	}
	if err = ort.InitializeEnvironment(); err != nil {
		return nil, err
	}
	if e.base, err = ort.NewSessionOptions(); err != nil {
		return nil, err
	}
	if err = capi.AppendCUDA(e.native(e.base), e.device.Memory, settings); err != nil {
		return nil, err
	}
	e.ours = []ortshim.Option{ortshim.OnDevice(e.info)}
	e.stock = []ortshim.Option{ortshim.WithSessionOptions(e.base), ortshim.WithDefaultArena()}
	e.gauge, err = cuda.Open(0, cuda.Config{})
	return e, err
}

func (e *engine) close() error {
	return errors.Join(e.gauge.Close(), e.base.Destroy(), ort.DestroyEnvironment())
}

// arena times the allocators that ORT hands to kernels in the two set-ups.
func (b *bench) arena(e *engine) error {
	options, err := ort.NewSessionOptions()
	if err != nil {
		return err
	}
	defer options.Destroy()
	if err := e.rt.Apply(options, e.ours...); err != nil {
		return err
	}
	with := func(options *ort.SessionOptions, use func(allocator unsafe.Pointer) error) error {
		s, err := e.native(options).NewSession(capi.Model{Bytes: fakeprovider.Repeat()})
		if err != nil {
			return err
		}
		defer s.Release()
		return s.WithAllocator(e.info, use)
	}
	return with(options, func(ours unsafe.Pointer) error {
		return with(e.base, func(arena unsafe.Pointer) error { return b.churnAllocators(ours, arena) })
	})
}

// resume uses a model that is nothing but weights, in the page cache: the
// quickest that there is to load.
func (b *bench) resume(e *engine) error {
	dir, err := os.MkdirTemp("", "resume")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	size, path := b.scale(512, 4), filepath.Join(dir, "weights.onnx")
	if err := os.WriteFile(path, fakeprovider.Prefix(make([]byte, size*mib)), 0o644); err != nil {
		return err
	}
	var loads, resumes []float64
	timed := func(into *[]float64, f func() error) error {
		start := time.Now()
		err := f()
		*into = append(*into, time.Since(start).Seconds()*1e3)
		return err
	}
	for range 3 {
		var s *ortshim.Session
		if err := timed(&loads, func() (err error) { s, err = e.rt.Load(path, e.ours...); return err }); err != nil {
			return err
		}
		err := s.Suspend()
		if away := e.device.Memory.Stats().Suspended; err == nil && away < uint64(size*mib) {
			err = fmt.Errorf("only %d bytes of %d MiB of weights were suspended", away, size)
		}
		if err := errors.Join(err, timed(&resumes, s.Resume), s.Close()); err != nil {
			return err
		}
		e.rt.Trim()
	}
	b.report(fmt.Sprintf("resume %d MiB, ms", size), median(resumes), "loading", median(loads), 0.2)
	return nil
}
