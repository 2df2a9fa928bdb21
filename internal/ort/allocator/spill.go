package allocator

// #include "spill.h"
import "C"

import (
	"errors"
	"log/slog"
	"sync"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
)

var noDisk sync.Once

// spill serves a request that fits under no limit and cannot be refused. The block is
// mapped from a file with no name. The kernel can write such pages out, so they kill
// nobody. It returns zero if the system has no memory of any kind.
func spill(size uint64) uintptr {
	file, err := vm.ScratchFile(size)
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		noDisk.Do(func() {
			slog.Warn("ortshim: scratch that can neither fit nor be refused is passing the limit; point TMPDIR at a disk with room", "cause", err)
		})
	}
	return uintptr(C.ortshim_spill(C.size_t(size), C.int(file)))
}
