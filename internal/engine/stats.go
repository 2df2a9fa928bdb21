package engine

import (
	"github.com/ortshim/go-ortshim/internal/budget"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

// Stats says where memory is. Its own fields, such as InUse, Peak, Committed and
// Allocs, are those of the host.
type Stats struct {
	DeviceStats
	// Devices has an entry for each kind of memory in use, the host's first.
	Devices []DeviceStats `json:"devices"`
	// Sessions has an entry for each open session and guard on each kind of memory
	// that it uses, oldest first.
	Sessions []SessionStats `json:"sessions"`
}

// AdmissionStats counts runs and loads.
type AdmissionStats = budget.Admission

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

// Snapshot returns the statistics. The bytes in each entry are consistent with
// each other, even while runs are in progress.
func Snapshot() (stats Stats) {
	mu.Lock()
	defer mu.Unlock()
	for _, b := range budgets {
		stats.Devices = append(stats.Devices, DeviceStats{b.Device(), b.Pool.Stats(), b.Pool.Limit(), b.Admission()})
	}
	stats.DeviceStats = stats.Devices[0]
	for _, s := range sessions {
		if !s.active.Load() {
			continue
		}
		for _, a := range s.accounts {
			stats.Sessions = append(stats.Sessions, SessionStats{s.name, a.Budget.Device(), a.Blocks.Stats(), uint64(a.Limit), a.Admission()})
		}
	}
	return stats
}
