package ortshim

import "github.com/ortshim/go-ortshim/internal/engine"

type (
	// Stats says where memory is. It embeds the host's [DeviceStats]. Devices has an
	// entry for each kind of memory in use, the host's first. Sessions has one for
	// each open session and [Guard] on each kind of memory that it uses, oldest first.
	Stats = engine.Stats
	// DeviceStats describes one pool: its Device, its [pool.Stats], its Limit or
	// zero, and its [AdmissionStats]. Run memory is InUse less Weights.
	DeviceStats = engine.DeviceStats
	// SessionStats describes a session's blocks in one pool, including the outputs
	// that its caller still holds: its Name, Device and [pool.AccountStats], and with
	// its first device its Limit and [AdmissionStats].
	SessionStats = engine.SessionStats
	// AdmissionStats counts the runs and loads that are Waiting now, and the Waits,
	// Retries and Refusals so far.
	AdmissionStats = engine.AdmissionStats
)

// Stats returns the statistics. It may be called while runs are in progress: the
// bytes in each entry are consistent with each other.
func (rt *Runtime) Stats() Stats { return engine.Snapshot() }

// Trim returns the idle memory of every device to the system now, instead of in
// a few seconds. It returns how many bytes the pools gave up.
func (rt *Runtime) Trim() (released uint64) { return engine.Trim() }
