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
// Idle pages go back on a timer: see tick.
//
// # Invariants
//
//	a page is busy exactly when a live block touches it
//	idle      = idle pages
//	Committed = (busy + idle pages) × PageSize
//	InUse ≤ Peak, and InUse ≤ Committed ≤ PeakCommitted
//	lowWater ≤ idle
//
// # Rules
//
// ORT's threads call [Enter] through an assembly trampoline, with no goroutine
// and behind the Go scheduler's back. So everything that Enter can reach
//
//   - is nosplit, since there is no goroutine stack to check or grow;
//   - stores no Go pointer, allocates nothing and cannot panic, since each of
//     those calls the runtime. State lives outside the Go heap, and links are
//     integers.
//
// TestCoreIsFreestanding disassembles the core and enforces this. The caller
// serialises all calls on one Heap.
package heap
