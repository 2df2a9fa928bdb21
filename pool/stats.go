package pool

// Stats is a consistent snapshot of a pool. A block counts with its padding
// and alignment. InUse is never above Peak or Committed.
type Stats struct {
	InUse         uint64 `json:"in_use"`         // bytes in live blocks
	Peak          uint64 `json:"peak"`           // the most that InUse has been
	Weights       uint64 `json:"weights"`        // the part of InUse that came from Reserve
	Committed     uint64 `json:"committed"`      // bytes held from the system
	PeakCommitted uint64 `json:"peak_committed"` // the most that Committed has been
	Largest       uint64 `json:"largest"`        // the largest size served

	Allocs   uint64 `json:"allocs"`    // blocks handed out, by Alloc or Reserve
	Reserves uint64 `json:"reserves"`  // the part of Allocs that came from Reserve
	Frees    uint64 `json:"frees"`     // blocks taken back
	Failures uint64 `json:"failures"`  // allocations refused
	BadFrees uint64 `json:"bad_frees"` // frees refused
	Overruns uint64 `json:"overruns"`  // poisoned blocks that were written past their end

	PagesTaken    uint64 `json:"pages_taken"`    // pages got from the system
	PagesMoved    uint64 `json:"pages_moved"`    // idle pages reused at another address
	PagesReturned uint64 `json:"pages_returned"` // pages given back to the system

	Suspended uint64 `json:"suspended"` // bytes of weights that wait on the host; not part of InUse
}

// Stats returns the pool's statistics.
func (p *Pool) Stats() Stats { return Stats(p.gate.Stats()) }
