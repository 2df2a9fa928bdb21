package capi

/*
#include "abi_cuda.h"
#include "allocator.h"

// By the index of a pool.
static struct {
  const OrtApi *api;
  uintptr_t stream;
} ortshim_homes[ORTSHIM_MAX_POOLS];

// NULL is the legacy default stream, which keeps order with the pool's.
static void *ortshim_alloc_on_stream(OrtAllocator *self, size_t size, OrtSyncStream *stream) {
  const ortshim_allocator *a = (const ortshim_allocator *)self;
  void *handle = stream ? ortshim_SyncStream_GetHandle(ortshim_homes[a->index].api, stream) : NULL;
  if (handle && (uintptr_t)handle != ortshim_homes[a->index].stream) {
    a->throw_error("ortshim: this session has a CUDA stream of its own, so it cannot share the GPU's pool; "
                   "use OnDevice in place of appending the CUDA provider");
  }
  return self->Alloc(self, size);
}

static void ortshim_confine(OrtAllocator *self, const OrtApi *api, uintptr_t stream) {
  uintptr_t index = ((const ortshim_allocator *)self)->index;
  if (self->AllocOnStream) return;  // sessions may be reading it
  ortshim_homes[index].api = api;
  ortshim_homes[index].stream = stream;
  self->AllocOnStream = ortshim_alloc_on_stream;
}
*/
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

// ShareOnStream is [Library.Share] for a pool whose blocks may be used on only one
// stream. Any session on the environment's allocators gets the pool, even one
// whose owner set up the CUDA provider. Such a session fails, where it would
// otherwise race with the others.
func (l *Library) ShareOnStream(p *pool.Pool, stream uintptr) error {
	allocator, err := l.Allocator(p)
	if err != nil {
		return err
	}
	l.mu.Lock()
	C.ortshim_confine(allocator, l.api, C.uintptr_t(stream))
	l.mu.Unlock()
	return l.Share(p)
}

// ReserveWeights makes sessions with these OrtSessionOptions take their
// initializers from Reserve, so that a device's pool can tell them apart.
func (l *Library) ReserveWeights(options unsafe.Pointer) error {
	return l.addEntry((*C.OrtSessionOptions)(options), "session.use_device_allocator_for_initializers", "1")
}

// AppendCUDA adds the CUDA execution provider, for the GPU that has this memory,
// to OrtSessionOptions. It is a variable for the sake of package fakeprovider.
var AppendCUDA = func(l *Library, options unsafe.Pointer, _ *pool.Pool, settings map[string]string) error {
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
	return l.check(C.ortshim_SessionOptionsAppendExecutionProvider_CUDA_V2(l.api, (*C.OrtSessionOptions)(options), cuda))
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
