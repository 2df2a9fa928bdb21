package main

/*
#include <stddef.h>
#include <stdint.h>

// Each loop is C, as ORT is. It keeps eight blocks of mixed sizes alive, and
// returns nonzero if anything failed.
#define CHURN(rounds, allocate, release)                     \
  uintptr_t live[8] = {0}, failed = 0;                       \
  for (int i = 0; i < rounds + 8; i++) {                     \
    uintptr_t *block = &live[i % 8], size = 256 << i * 5 % 13; \
    if (*block) release;                                     \
    *block = 0;                                              \
    if (i < rounds) {                                        \
      allocate;                                              \
      failed |= !*block;                                     \
    }                                                        \
  }                                                          \
  return failed

typedef struct { uintptr_t value, status; } reply;
static int churn_pool(int rounds, void *function, void *context, uintptr_t alloc, uintptr_t free) {
  reply (*call)(void *, uintptr_t, uintptr_t, uintptr_t) = function;
  CHURN(rounds, *block = call(context, alloc, size, 0).value, call(context, free, *block, 0));
}

// The stream says which context to use, but some context must be current.
static int churn_async(int rounds, const uintptr_t *f, uintptr_t stream) {
  int (*alloc)(uintptr_t *, size_t, uintptr_t) = (void *)f[0], (*release)(uintptr_t, uintptr_t) = (void *)f[1];
  CHURN(rounds, alloc(block, size, stream), release(*block, stream));
}
static int churn_driver(int rounds, const uintptr_t *f, uintptr_t stream) {
  uintptr_t context;
  if (((int (*)(uintptr_t *, int))f[2])(&context, 0) || ((int (*)(uintptr_t))f[3])(context)) return 1;
  int failed = churn_async(rounds, f, stream);
  return failed | ((int (*)(uintptr_t *))f[4])(&context) | ((int (*)(int))f[5])(0);
}

typedef struct allocator {  // how an OrtAllocator starts
  uint32_t version;
  uintptr_t (*Alloc)(struct allocator *, size_t);
  void (*Free)(struct allocator *, uintptr_t);
} allocator;
static int churn_ort(int rounds, void *ort) {
  allocator *a = ort;
  CHURN(rounds, *block = a->Alloc(a, size), a->Free(a, *block));
}
*/
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/dl"
	"github.com/ortshim/go-ortshim/provider/cuda"
	"github.com/ortshim/go-ortshim/tensor"
)

func (b *bench) alloc() error {
	driver, err := dl.Open("libcuda.so.1")
	if err != nil {
		return err
	}
	defer driver.Close()
	var functions []C.uintptr_t
	for _, name := range []string{
		"cuMemAllocAsync", "cuMemFreeAsync",
		"cuDevicePrimaryCtxRetain", "cuCtxPushCurrent_v2", "cuCtxPopCurrent_v2", "cuDevicePrimaryCtxRelease_v2",
	} {
		if driver.Symbol(name) == 0 {
			return fmt.Errorf("the driver lacks %s", name)
		}
		functions = append(functions, C.uintptr_t(driver.Symbol(name)))
	}
	return withDevice(cuda.Config{}, func(gpu *cuda.GPU, d tensor.Device) error {
		e := d.Memory.CEntry()
		return b.churn("cuMemAllocAsync",
			func(n C.int) C.int {
				return C.churn_pool(n, e.Call, e.Context, C.uintptr_t(e.Alloc), C.uintptr_t(e.Free))
			},
			func(n C.int) C.int { return C.churn_driver(n, &functions[0], C.uintptr_t(gpu.Stream())) })
	})
}

// churnAllocators compares two OrtAllocators.
func (b *bench) churnAllocators(ours, arena unsafe.Pointer) error {
	return b.churn("ORT's arena", func(n C.int) C.int { return C.churn_ort(n, ours) }, func(n C.int) C.int { return C.churn_ort(n, arena) })
}

func (b *bench) churn(peerName string, ours, peer func(rounds C.int) C.int) error {
	rounds := b.scale(100_000, 100)
	checked := func(loop func(C.int) C.int) func() error {
		return func() error {
			if loop(C.int(rounds)) != 0 {
				return errors.New("an allocation failed")
			}
			return nil
		}
	}
	seconds, err := b.race(checked(ours), checked(peer))
	if err == nil {
		b.report("allocate and free, ns", seconds[0]/float64(rounds)*1e9, peerName, seconds[1]/float64(rounds)*1e9, 0.5)
	}
	return err
}
