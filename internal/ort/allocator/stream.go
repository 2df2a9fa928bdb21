package allocator

/*
#include "abi_cuda.h"
#include "allocator.h"

// NULL is the legacy default stream, which keeps order with the pool's.
static void *ortshim_alloc_on_stream(OrtAllocator *self, size_t size, OrtSyncStream *stream) {
  const ortshim_allocator *a = (const ortshim_allocator *)self;
  void *handle = stream ? ortshim_SyncStream_GetHandle(a->api, stream) : NULL;
  if (handle && (uintptr_t)handle != a->stream) {
    a->throw_error("ortshim: this session has a CUDA stream of its own, so it cannot share the GPU's pool; "
                   "use OnDevice in place of appending the CUDA provider");
  }
  return self->Alloc(self, size);
}

static void ortshim_confine(ortshim_allocator *a, uintptr_t stream) {
  if (a->vtable.AllocOnStream) return;  // sessions may be reading it
  a->stream = stream;
  a->vtable.AllocOnStream = ortshim_alloc_on_stream;
}
*/
import "C"

import (
	"fmt"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

// RegisterOnStream is [Register] for a pool whose blocks may be used on only one
// stream. Any session on the environment's allocators gets the pool, even one
// whose owner set up the CUDA provider. Such a session fails, where it would
// otherwise race with the others.
func RegisterOnStream(lib *capi.Library, p *pool.Pool, stream uintptr) error {
	a, err := For(lib, p)
	if err != nil {
		return err
	}
	registering.Lock()
	C.ortshim_confine(a.c, C.uintptr_t(stream))
	registering.Unlock()
	return Register(lib, p)
}

// CheckNoGPU fails if the environment has an allocator for a GPU. A session that uses
// the environment's allocators takes them all. Ours could make it fail, and the one
// that ORT's CUDA library registers is a bare cudaMalloc in place of its arena.
func CheckNoGPU(lib *capi.Library) error {
	const mostGPUs = 16
	for id := range mostGPUs {
		gpu, _ := memoryinfo.New(memoryinfo.CUDA, id)
		if current, err := lib.EnvAllocator(gpu); err != nil {
			return err
		} else if current != nil {
			return fmt.Errorf("it would have to use the environment's allocator for %s too; if that is wanted, set session.use_env_allocators to 1", gpu)
		}
	}
	return nil
}
