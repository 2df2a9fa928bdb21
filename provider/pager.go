package provider

// PageSize is the unit in which a [Pager] backs addresses with memory: a huge
// page on the host, and the granularity of CUDA's virtual memory calls.
const (
	PageShift = 21
	PageSize  = 1 << PageShift
)

// A Pager is a [Provider] that can separate addresses from memory. The pool
// then pays only for pages in use; from any other provider it takes whole
// slabs with Alloc.
//
// Sizes, and offsets within a reservation, are multiples of PageSize. A page
// is either committed or not, and a call that fails changes no page. Calls
// that take memory away first wait for queued work that uses it.
type Pager interface {
	// Paging describes how the pager may be used. It does not change.
	Paging() Paging

	// Reserve takes a range of addresses with no page committed.
	Reserve(size uint64) (Addr, error)
	// Unreserve returns a whole reservation with no page committed.
	Unreserve(addr Addr, size uint64) error
	// Commit backs uncommitted pages with uninitialised memory. Sparse hints
	// that little of them may ever be touched.
	Commit(addr Addr, size uint64, sparse bool) error
	// Decommit returns the memory of committed pages to the system.
	Decommit(addr Addr, size uint64) error
	// Move hands the memory of the committed page src to the uncommitted page
	// dst, which may lie in another reservation. It need not keep the contents.
	Move(dst, src Addr) error
}

// Paging holds the traits of a [Pager].
type Paging struct {
	// Span is how many bytes of addresses to reserve at a time, unless one
	// block needs more.
	Span uint64
	// MoveSpan stops the use of Move once the pool has touched more than this
	// many bytes of addresses. Zero means that Move is never worth calling.
	MoveSpan uint64
	// Freestanding promises that the pager's methods, Paging aside, run without
	// the Go runtime, so that C threads may call them directly. They must keep
	// the rules in pool/internal/heap, and be listed in the test that checks
	// them.
	Freestanding bool
}
