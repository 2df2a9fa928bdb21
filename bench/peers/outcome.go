package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/ortshim/go-ortshim/internal/tool/trial"
)

const mebibyte = 1 << 20

// An outcome is one workload's results through one interface.
type outcome struct {
	workload
	via   string
	ours  trial.Result
	peers []trial.Result // the default first
	floor trial.Result   // or zero
}

// newOutcome fails if ortshim did not use the pool, or gave other outputs than
// stock.
func newOutcome(w workload, via string, ours trial.Result, others []trial.Result) (outcome, error) {
	o := outcome{workload: w, via: via, ours: ours, peers: others}
	if last := len(others) - 1; others[last].Name == floor.name {
		o.peers, o.floor = others[:last], others[last]
	}
	switch {
	case ours.Pool == nil || ours.Pool.Allocs == 0:
		return o, errors.New("the pool was not used")
	case !ours.Equal:
		return o, errors.New("the outputs differ from stock")
	case o.floor.Name != "" && !o.floor.Repeatable:
		return o, errors.New("the floor's replay changed the outputs")
	}
	return o, nil
}

// working returns working memory in MiB.
func (o outcome) working(resident uint64) float64 {
	return float64(trial.Working(resident, o.peers[0])) / mebibyte
}

// tiny reports that ratios of working memory would be ratios of noise.
func (o outcome) tiny() bool { return o.working(o.peers[0].Peak) < 32 }

// fastest returns the fastest of the peers that pass a test, or a zero Result.
func (o outcome) fastest(among func(trial.Result) bool) (best trial.Result) {
	for _, r := range o.peers {
		if among(r) && r.Ratio.Median > best.Ratio.Median {
			best = r
		}
	}
	return best
}

func (o outcome) leanest() trial.Result {
	return slices.MinFunc(o.peers, func(a, b trial.Result) int { return cmp.Compare(a.Peak, b.Peak) })
}

// print gives all that was measured.
func (o outcome) print(w io.Writer) {
	fmt.Fprintf(w, "\n%s through %s\n", o.name, o.via)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\ta run\tours/theirs (quartiles)\t\tpeak MiB\tidle MiB\tload\tfirst case: first\tsteady\tafter idle\t")
	for _, r := range append([]trial.Result{o.ours}, o.peers...) {
		stage := ""
		if r.Finalist {
			stage = "final"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%.1f\t%.1f\t%s\t%s\t%s\t%s\t\n", r.Name,
			rounded(o.perRun(r)), spread(r.Ratio), stage, o.working(r.Peak), o.working(r.Idle),
			rounded(r.LoadTime), rounded(r.FirstRun), rounded(r.SteadyRun), rounded(r.AfterIdleRun))
	}
	if o.floor.Name != "" {
		fmt.Fprintf(table, "floor\t%s\t%s\t\n", rounded(o.perRun(o.floor)), spread(o.floor.Ratio))
	}
	_ = table.Flush()
	p := o.ours.Pool
	fmt.Fprintf(w, "the pool's peak: %.1f MiB live, %d MiB committed\n", float64(p.Peak)/mebibyte, p.PeakCommitted/mebibyte)
}

func (o outcome) perRun(r trial.Result) time.Duration {
	return r.Time / time.Duration(max(len(o.Cases), 1)*o.repeat)
}

// rounded keeps three digits.
func rounded(d time.Duration) time.Duration {
	return d.Round(time.Duration(math.Pow10(int(math.Log10(float64(d+1))) - 2)))
}

func spread(s trial.Spread) string {
	if s.Median == 0 {
		return ""
	}
	return fmt.Sprintf("%.2f (%.2f to %.2f)", s.Median, s.Low, s.High)
}
