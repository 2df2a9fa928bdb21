package allocator

// #include "allocator.h"
import "C"

import (
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/fork"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
)

// A block that fits under no limit and cannot be refused is spilled: it is mapped from
// a file with no name. The kernel can write such pages out, so they kill nobody.

var (
	spills     = fork.NewMap[uintptr, uintptr]("spilled blocks") // sizes, by address
	noDiskOnce sync.Once
)

func countSpills(change int32) {
	atomic.AddInt32((*int32)(unsafe.Pointer(&C.ortshim_spilled_blocks)), change)
}

// spill returns zero if the system has no memory of any kind.
func spill(size uintptr) uintptr {
	addr, err := vm.MapScratchFile(size)
	if err != nil {
		if !errors.Is(err, errors.ErrUnsupported) {
			noDiskOnce.Do(func() {
				slog.Warn("ortshim: scratch that can neither fit nor be refused is passing the limit; point TMPDIR at a disk with room", "cause", err)
			})
		}
		if addr, _ = vm.Map(size); addr == 0 {
			return 0
		}
	}
	spills.Store(addr, size)
	countSpills(1)
	return addr
}

// ortshim_allocator_unspill frees a block, if it is a spilled one.
//
//export ortshim_allocator_unspill
func ortshim_allocator_unspill(addr C.uintptr_t) bool {
	size, found := spills.Load(uintptr(addr))
	if found {
		spills.Delete(uintptr(addr))
		countSpills(-1)
		_ = vm.Unmap(uintptr(addr), size)
	}
	return found
}

//export ortshim_allocator_spilled_size
func ortshim_allocator_spilled_size(addr C.uintptr_t) C.size_t {
	size, _ := spills.Load(uintptr(addr))
	return C.size_t(size)
}
