package trial

import (
	"slices"
	"time"
)

// A Result is what a trial measured of one set-up.
type Result struct {
	Name string `json:"name"`
	// Equal says that its outputs are the baseline's, bit for bit.
	Equal bool `json:"equal"`
	// Repeatable says that two of its own passes gave the same outputs.
	Repeatable bool `json:"repeatable"`

	LoadTime time.Duration `json:"load_ns"`
	// The times of passes: the first, the median, and the one after idling.
	FirstTime     time.Duration `json:"first_pass_ns"`
	Time          time.Duration `json:"pass_ns"`
	AfterIdleTime time.Duration `json:"pass_after_idle_ns"`
	// The times of the first run in each of those.
	FirstRun     time.Duration `json:"first_run_ns"`
	SteadyRun    time.Duration `json:"steady_run_ns"`
	AfterIdleRun time.Duration `json:"run_after_idle_ns"`
	// Ratio is the subject's time over this peer's, in the same round.
	Ratio Spread `json:"subject_time_ratio,omitzero"`
	// Finalist says that the times are from the final.
	Finalist bool `json:"-"`

	// Resident bytes: once loaded, the most after that, and after idling.
	Loaded uint64 `json:"loaded_bytes"`
	Peak   uint64 `json:"peak_bytes"`
	Idle   uint64 `json:"idle_bytes"`

	Pool    *Pool    `json:"pool,omitempty"`
	Samples []Sample `json:"-"`
}

// A Spread is a median with its quartiles.
type Spread struct {
	Low    float64 `json:"low"`
	Median float64 `json:"median"`
	High   float64 `json:"high"`
}

// SpreadOf summarises at least one value.
func SpreadOf(values []float64) Spread {
	sorted, last := slices.Sorted(slices.Values(values)), len(values)-1
	return Spread{sorted[last/4], (sorted[last/2] + sorted[len(values)/2]) / 2, sorted[last-last/4]}
}

func median(nanoseconds []float64) time.Duration { return time.Duration(SpreadOf(nanoseconds).Median) }

// A Sample is resident memory at a time since the first pass began.
type Sample struct {
	At    time.Duration
	Bytes uint64
}

// Working returns the part of some resident bytes that is above the baseline's
// once loaded.
func Working(resident uint64, baseline Result) uint64 {
	return resident - min(resident, baseline.Loaded)
}
