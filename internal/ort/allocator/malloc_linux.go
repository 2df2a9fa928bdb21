package allocator

// #include "malloc_linux.h"
import "C"

import (
	"cmp"
	"fmt"
	"math"
	"sync"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/sys/dl"
	"github.com/ortshim/go-ortshim/internal/sys/fork"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider"
)

// A load keeps most of a model in the C heap, and some operators take their scratch
// there. Under a cgroup, only a check before those requests can prevent a kill.
//
// ORT asks before each block of step bytes or more. In a load or a run it also asks once
// for each step bytes that it takes in blocks above least. Smaller ones go straight to
// the C heap.
const least, step = 16 << 10, 1 << 20

// New throws, but the C functions can only return NULL, which ORT's matrix kernels do
// not check for their few megabytes of scratch. So an operator gets NULL only for this
// much, and a load only for step.
const surelyChecked = 32 << 20

// These are what takes the place of each function that ORT imports. The forms of new
// that do not throw call the others, inside the C++ runtime.
var (
	allocs = map[string]uintptr{
		"malloc": uintptr(C.ortshim_malloc), "calloc": uintptr(C.ortshim_calloc), "posix_memalign": uintptr(C.ortshim_posix_memalign),
		"_Znwm": uintptr(C.ortshim_new_object), "_ZnwmSt11align_val_t": uintptr(C.ortshim_new_aligned_object),
		"_Znam": uintptr(C.ortshim_new_array), "_ZnamSt11align_val_t": uintptr(C.ortshim_new_aligned_array),
	}
	frees   = map[string]uintptr{"free": uintptr(C.ortshim_heap_free), "realloc": uintptr(C.ortshim_realloc)}
	deletes = map[string]uintptr{
		"_ZdlPv": uintptr(C.ortshim_delete_object), "_ZdlPvSt11align_val_t": uintptr(C.ortshim_delete_aligned_object),
		"_ZdlPvm": uintptr(C.ortshim_delete_object), "_ZdlPvmSt11align_val_t": uintptr(C.ortshim_delete_sized_aligned_object),
		"_ZdaPv": uintptr(C.ortshim_delete_array), "_ZdaPvSt11align_val_t": uintptr(C.ortshim_delete_aligned_array),
		"_ZdaPvm": uintptr(C.ortshim_delete_array), "_ZdaPvmSt11align_val_t": uintptr(C.ortshim_delete_sized_aligned_array),
	}
)

var (
	watching sync.Mutex
	watched  = fork.NewMap[capi.Base, bool]("watched heaps")
)

// WatchMalloc has a copy of ORT ask the [Policy] before it takes much from the C heap, for
// the life of the process. It may be called again.
func WatchMalloc(lib *capi.Library) error {
	watching.Lock()
	defer watching.Unlock()
	w := &C.ortshim_watch
	w.step, w.least = step, least
	if _, tried := watched.Load(lib.Base); tried {
		return nil
	}
	watched.Store(lib.Base, true)

	if w.object.make == nil {
		// The program's own operators, or preloaded ones, come first, as they do for ORT.
		image, program := dl.Holding(uintptr(lib.Base)), dl.Holding(0)
		find := func(name string) *[0]byte {
			return (*[0]byte)(vm.Pointer(cmp.Or(program.Symbol(name), image.Symbol(name))))
		}
		const aligned = "St11align_val_t"
		w.object = C.ortshim_operators{find("_Znwm"), find("_Znwm" + aligned), find("_ZdlPv"), find("_ZdlPv" + aligned)}
		w.array = C.ortshim_operators{find("_Znam"), find("_Znam" + aligned), find("_ZdaPv"), find("_ZdaPv" + aligned)}
	}
	// What frees comes first, since it must know of every spilled block. Strings, such as
	// those that hold a model's weights, grow inside the C++ runtime.
	for _, change := range []struct {
		library uintptr
		to      map[string]uintptr
	}{
		{lib.Thrower, deletes},
		{uintptr(lib.Base), deletes},
		{uintptr(lib.Base), frees},
		{lib.Thrower, map[string]uintptr{"_Znwm": uintptr(C.ortshim_new_in_scope)}},
		{uintptr(lib.Base), allocs},
	} {
		if err := dl.Redirect(change.library, change.to); err != nil {
			return err
		}
	}
	return nil
}

//export ortshim_allocator_malloc
func ortshim_allocator_malloc(size C.size_t) (granted bool) {
	return policy.Malloc(int64(min(size, math.MaxInt64))) == nil
}

//export ortshim_allocator_place
func ortshim_allocator_place(block C.uintptr_t, size C.size_t) {
	policy.Place(uintptr(block), int64(min(size, math.MaxInt64)))
}

// ortshim_allocator_malloc_refused follows a request that was not granted. Unless it
// is to fail, it gets a spilled block, or with none goes to the C heap after all.
//
//export ortshim_allocator_malloc_refused
func ortshim_allocator_malloc_refused(refusal *C.ortshim_refusal, size C.size_t, canThrow, canSpill C.bool) (block C.uintptr_t, fail bool) {
	work, hopeful, err := policy.Work(), false, errNoRoom
	if work != nil {
		hopeful, err = work.Refusal()
	}
	for base := range watched.All() {
		lib, _ := capi.At(base)
		switch at := placeOf(lib, &refusal.stack); {
		case !at.inORT:
			continue
		case at.safe && work == nil && !at.onWorker: // a session that is not served
			return 0, false
		case at.safe && (bool(canThrow) || size >= surelyChecked || size >= step && !at.inKernel):
			throw(refusal, lib, at, hopeful, err)
			return 0, true
		}
		if work != nil {
			work.Stop()
		}
		if canSpill && size <= pool.MaxSize {
			return C.uintptr_t(spill(uint64(size))), false
		}
	}
	return 0, false
}

// errNoRoom is for a thread that has no work to say more.
var errNoRoom = fmt.Errorf("allocate in the C heap: %w: %w of the cgroup", provider.ErrOutOfMemory, pool.ErrOverLimit)
