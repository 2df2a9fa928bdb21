package heap

import "github.com/ortshim/go-ortshim/internal/sys/vm"

// An Op is a request to a heap.
type Op uintptr

// The requests, with their argument and the value that they return.
const (
	OpAlloc     Op = iota // size; address
	OpReserve             // size of a weight; address
	OpInsist              // size of a block that may pass every limit; address
	OpFree                // address
	OpTrim                // Alone, or zero for the C heap too; bytes returned
	OpTick                // none; microseconds until the next tick, or zero for no more
	OpStats               // *Stats to fill
	OpAccount             // *AccountQuery to fill
	OpConfigure           // *Settings
	OpClose               // none
	OpTidy                // none; the next ticks ask for TrimMalloc

	// Rechecked is added to a request that is sent again after Recheck.
	Rechecked Op = 0x100
)

// Alone is the argument with which OpTrim leaves the C heap as it is.
const Alone = 1

// A Status is how a request ended, plus chores for the caller.
type Status uintptr

// How a request can end.
const (
	OK          Status = iota
	TooLarge           // the size is above MaxSize
	OverLimit          // the block does not fit under Settings.Limit
	OverAccount        // the block does not fit under Account.Limit
	OutOfMemory        // the device refused
	Closed             // the heap is closed
	NotLive            // the address is in the heap, but no live block starts there
	Foreign            // the address is not in the heap
	Overrun            // the block is freed, but its padding had been written
	Deferred           // nothing was done; send the request to EnterWithRuntime
	Recheck            // nothing was done: update Settings.Limit if you can, and ask again with Rechecked
	Forked             // from the gate: a forked child cannot use this heap

	// Outcome masks the chores off a Status.
	Outcome Status = 0xFF
)

// Chores, which the core cannot do itself.
const (
	// StartTicks asks for OpTick to be sent, unless that is happening already.
	StartTicks Status = 0x100 << iota
	// TrimMalloc asks for the C heap's free memory to be returned.
	TrimMalloc
)

// Enter is the only way into a heap, whichever door the caller came through.
// Meter, which may be nil, says on whose behalf.
func Enter(h *Heap, op Op, arg uintptr, meter *Meter) (value uintptr, status Status) {
	if h.config.Deferring && (h.closed || op == OpTrim || op == OpTick || op == OpClose) {
		return 0, Deferred
	}
	if op == OpFree {
		return 0, h.free(arg, meter)
	}
	if op&^Rechecked < OpFree {
		return h.alloc(op&^Rechecked, arg, meter, h.settings.Recheck && op&Rechecked == 0)
	}
	switch op {
	case OpTrim:
		if arg == Alone {
			return h.trim() * pageSize, OK
		}
		return h.trim() * pageSize, TrimMalloc
	case OpTick:
		return h.tick()
	case OpStats:
		*(*Stats)(vm.Pointer(arg)) = h.stats
	case OpAccount:
		query := (*AccountQuery)(vm.Pointer(arg))
		query.Copy = *query.Of.get()
	case OpConfigure:
		h.settings = *(*Settings)(vm.Pointer(arg))
	case OpClose:
		h.closed = true
		h.drain()
	case OpTidy:
		h.timer.untidy = true
		return 0, StartTicks
	}
	return 0, OK
}

// EnterWithRuntime is Enter for a goroutine. It defers nothing.
func EnterWithRuntime(h *Heap, op Op, arg uintptr, meter *Meter) (value uintptr, status Status) {
	deferring := h.config.Deferring
	h.config.Deferring = false
	value, status = Enter(h, op, arg, meter)
	h.config.Deferring = deferring
	return value, status
}
