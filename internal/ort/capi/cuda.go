package capi

// #include "abi_cuda.h"
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

// AppendCUDA adds the CUDA execution provider, for the GPU that has this memory,
// to options. It is a variable for the sake of package fakeprovider.
var AppendCUDA = func(options Options, _ *pool.Pool, settings map[string]string) error {
	l := options.Library
	var cuda *C.OrtCUDAProviderOptionsV2
	err := l.check(C.ortshim_CreateCUDAProviderOptions(l.api, &cuda))
	if err == nil {
		defer C.ortshim_ReleaseCUDAProviderOptions(l.api, cuda)
		err = l.updateCUDA(cuda, nil) // loads the provider
	}
	if err != nil {
		return fmt.Errorf("%q: %w; the CUDA provider needs the build that `ortshim install --cuda` gets, and the CUDA and cuDNN libraries",
			l.Path, err)
	}
	if err := l.updateCUDA(cuda, settings); err != nil {
		return fmt.Errorf("set the CUDA provider's options to %q: %w", settings, err)
	}
	return l.check(C.ortshim_SessionOptionsAppendExecutionProvider_CUDA_V2(l.api, options.c(), cuda))
}

// updateCUDA resets the settings that it is not given.
func (l *Library) updateCUDA(cuda *C.OrtCUDAProviderOptionsV2, settings map[string]string) error {
	var keys, values []*C.char
	for key, value := range settings {
		k, v := C.CString(key), C.CString(value)
		defer C.free(unsafe.Pointer(k))
		defer C.free(unsafe.Pointer(v))
		keys, values = append(keys, k), append(values, v)
	}
	return l.check(C.ortshim_UpdateCUDAProviderOptions(l.api, cuda, unsafe.SliceData(keys), unsafe.SliceData(values), C.size_t(len(keys))))
}

// WithAllocator lends use the OrtAllocator that the session has for some memory,
// so that ORT's own arena can be timed.
func (s *Session) WithAllocator(memory memoryinfo.Info, use func(allocator unsafe.Pointer) error) error {
	l := s.lib
	info, err := l.MemoryInfo(memory)
	if err != nil {
		return err
	}
	var allocator *C.OrtAllocator
	if err := l.check(C.ortshim_CreateAllocator(l.api, s.session, info, &allocator)); err != nil {
		return err
	}
	defer C.ortshim_ReleaseAllocator(l.api, allocator)
	return use(unsafe.Pointer(allocator))
}
