// Package heap is the allocator's core: one algorithm for every device.
//
// # Design
//
// Addresses are cheap and pages are not. The heap reserves large regions of
// addresses and carves them with package tlsf. Each page of a region is
//
//	absent  no memory backs it
//	busy    backed, and under a live block
//	idle    backed, and wholly inside a free range
//	away    not backed, but under the weights of a suspended account
//
// When a block lands on absent pages while idle ones lie elsewhere, the heap
// moves those instead of taking more from the system. So the memory that it
// holds is the most that was ever busy at once, and fragmentation costs only
// addresses. A device without paging supplies slabs: regions that are backed,
// and given back, whole.
//
// A page is busy as long as any block touches it, so blocks that live for
// different times must not share pages. Weights, small blocks and large blocks
// are each carved from their own zone of regions. Pages move freely between
// zones.
//
// A freed block waits a moment for a request of its size: see recent.
//
// Idle pages go back on a timer: see tick.
//
// A heap whose limit is shared with other processes takes new pages on credit,
// which it cannot give itself: a request that lacks some ends as Short, and is
// sent again once the caller has asked. Steady work takes no pages, and never asks.
//
// A device's own queue orders the reuse of its memory. Memory that the host
// touches too is not so lucky: there a freed block keeps its place until the
// heap would otherwise grow, or a tick comes. One wait for the device then
// frees all such blocks, so most requests never reach the driver.
//
// # Invariants
//
//	a page is busy or away exactly when a live or retired block touches it
//	idle      = idle pages
//	Committed = (busy + idle pages) × PageSize
//	InUse ≤ Peak, and InUse ≤ Committed ≤ PeakCommitted
//	lowWater ≤ idle
//
// # Rules
//
// ORT's threads call [Enter] through an assembly trampoline, on their own
// stacks and behind the Go scheduler's back. So nothing that Enter can reach
// may call the runtime: it stores no Go pointer, allocates nothing and cannot
// panic. State lives outside the Go heap, and links are integers.
//
// That leaves the stack check in each function's prologue, which reads a limit
// through the goroutine register. The trampoline points the register at zeros,
// so the check always passes. Marking the core nosplit would do the same, but
// the linker allows such a chain of calls only 800 bytes, which a build for a
// debugger exceeds. Signal handlers are not misled: C code uses the register
// freely, so they find the goroutine through thread-local storage.
//
// A device's pager does need the runtime. So the core defers the few requests
// that would call it, and the caller sends those again from a goroutine.
//
// TestCoreIsFreestanding disassembles the core and enforces all this. The
// caller serialises all calls on one Heap.
package heap
