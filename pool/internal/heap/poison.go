package heap

import "github.com/ortshim/go-ortshim/internal/sys/vm"

// Poison for new blocks is a NaN in most floating-point types, so that a read
// of one spreads to the outputs.
const (
	freshPoison = 0xFF
	freedPoison = 0xDB
)

func fill(addr, size uintptr, poison uint64) {
	for end := addr + size; addr < end; addr += 8 {
		*(*uint64)(vm.Pointer(addr)) = poison * 0x0101010101010101
	}
}

// intact reports whether [addr, end) still holds fresh poison.
func intact(addr, end uintptr) bool {
	for addr < end && *(*byte)(vm.Pointer(addr)) == freshPoison {
		addr++
	}
	return addr == end
}
