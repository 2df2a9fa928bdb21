package ortshim

import (
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

// Stats says where memory is. Its own fields, such as InUse, Peak, Committed and
// Allocs, are those of the host.
type Stats struct {
	DeviceStats
	// Devices has an entry for each kind of memory in use, the host's first.
	Devices []DeviceStats `json:"devices"`
	// Sessions has an entry for each open [Session] and [Guard] on each kind of
	// memory that it uses, oldest first.
	Sessions []SessionStats `json:"sessions"`
}

// DeviceStats describes one pool. Run memory is InUse less Weights.
type DeviceStats struct {
	Device memoryinfo.Info `json:"device"`
	pool.Stats
	Limit uint64 `json:"limit"` // on Committed; zero for none
	AdmissionStats
}

// SessionStats describes a session's blocks in one pool, including the outputs
// that its caller still holds. Sessions share pages, so none has a Committed.
type SessionStats struct {
	Name   string          `json:"name"`
	Device memoryinfo.Info `json:"device"`
	pool.AccountStats
	// The limit and admission are given with the session's first device.
	Limit uint64 `json:"limit"` // on InUse; zero for none
	AdmissionStats
}

// AdmissionStats counts runs and loads.
type AdmissionStats struct {
	Waiting  int    `json:"waiting"`  // in the queue for this limit now
	Waits    uint64 `json:"waits"`    // that had to wait
	Retries  uint64 `json:"retries"`  // that were refused memory beside others, and done again alone
	Refusals uint64 `json:"refusals"` // that failed for lack of memory
}

func (c *counters) snapshot(waiting int) AdmissionStats {
	return AdmissionStats{waiting, c.waits.Load(), c.retries.Load(), c.refusals.Load()}
}

// Stats returns the statistics. It may be called while runs are in progress: the
// bytes in each entry are consistent with each other.
func (rt *Runtime) Stats() Stats {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	var stats Stats
	for _, b := range rt.budgets {
		_, waiting := b.queue.Len()
		stats.Devices = append(stats.Devices, DeviceStats{
			b.pool.Provider().Info(), b.pool.Stats(), b.pool.Settings().Limit, b.snapshot(waiting),
		})
	}
	stats.DeviceStats = stats.Devices[0]

	for _, l := range rt.ledgers {
		for i, s := range l.shares {
			entry := SessionStats{Name: l.name, Device: s.budget.pool.Provider().Info(), AccountStats: s.account.Stats()}
			if i == 0 {
				_, waiting := l.queue.Len()
				entry.Limit, entry.AdmissionStats = uint64(l.limit), l.snapshot(waiting)
			}
			stats.Sessions = append(stats.Sessions, entry)
		}
	}
	return stats
}

// Trim returns the idle memory of every device to the system now, instead of in
// a few seconds. It returns how many bytes the pools gave up.
func (rt *Runtime) Trim() (released uint64) {
	rt.mu.Lock()
	budgets := rt.budgets
	rt.mu.Unlock()
	for _, b := range budgets {
		released += b.pool.Trim()
	}
	return released
}
