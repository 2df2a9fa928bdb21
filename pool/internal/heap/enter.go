package heap

import "github.com/ortshim/go-ortshim/internal/sys/vm"

// An Op is a request to a heap.
type Op uintptr

// The requests, with their argument and the value that they return.
const (
	OpAlloc     Op = iota // size; address
	OpReserve             // size of a weight; address
	OpFree                // address
	OpTrim                // Alone, or zero for the C heap too; bytes returned
	OpTick                // none; microseconds until the next tick, or zero for no more
	OpStats               // *Stats to fill
	OpAccount             // *AccountQuery to fill
	OpConfigure           // *Settings
	OpClose               // none
	OpTidy                // none; the next ticks ask for TrimMalloc
	OpCredit              // bytes to add to the credit, or zero to take it all away
	OpLevel               // *Level to fill
	OpForked              // the thread that a new child has
	OpUnbacked            // none; credit can no longer be asked for, so none is needed

	// Denied is added to a request that is sent again after Short, with no more credit.
	Denied Op = 0x100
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
	Short              // the value is how much credit the request needs, which is more than there is
	Forked             // from the gate: a forked child cannot use this heap
	Stopped            // the meter has been stopped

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
	if op&^Denied < OpFree {
		return h.alloc(op&^Denied, arg, meter, op&Denied != 0)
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
	case OpCredit:
		if h.credit += uint64(arg); arg == 0 {
			h.credit = 0
		}
	case OpLevel:
		*(*Level)(vm.Pointer(arg)) = h.Level()
	case OpForked:
		h.forked(arg)
	case OpUnbacked:
		h.settings.OnCredit = false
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
