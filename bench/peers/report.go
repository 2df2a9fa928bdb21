package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/ortshim/go-ortshim/internal/trial"
)

// An outcome is one workload's results. The first peer is the baseline.
type outcome struct {
	workload
	ours  trial.Result
	peers []trial.Result
}

// mib returns working memory in MiB.
func (o outcome) mib(resident uint64) float64 {
	return float64(trial.Working(resident, o.peers[0])) / (1 << 20)
}

func (o outcome) perRun(pass time.Duration) string {
	runs := max(len(o.Cases), 1) * max(o.repeat, 1)
	each := float64(pass) / float64(runs)
	digits := math.Pow(10, max(math.Floor(math.Log10(each))-2, 0))
	return time.Duration(math.Round(each/digits) * digits).String()
}

func (o outcome) print(w io.Writer) {
	fmt.Fprintf(w, "\n%s\n", o.name)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\ta run\tours/theirs (quartiles)\tpeak MiB\tidle MiB\tload ms\tfirst\tafter idle\t")
	for _, r := range append([]trial.Result{o.ours}, o.peers...) {
		ratio := ""
		if r.Ratio.Median != 0 {
			ratio = fmt.Sprintf("%.2f (%.2f to %.2f)", r.Ratio.Median, r.Ratio.Low, r.Ratio.High)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%.1f\t%.1f\t%d\t%s\t%s\t\n", r.Name, o.perRun(r.Time), ratio,
			o.mib(r.Peak), o.mib(r.Idle), r.LoadTime.Milliseconds(), o.perRun(r.FirstTime), o.perRun(r.AfterIdleTime))
	}
	_ = table.Flush()
	if p := o.ours.Pool; p != nil {
		fmt.Fprintf(w, "the pool's peak: %.1f MiB live, %d MiB committed\n", float64(p.Peak)/(1<<20), p.PeakCommitted>>20)
	}
}

// summarize prints ortshim's ratios as a Markdown table. It fails if a run did
// not use the pool, or gave other outputs than stock.
func summarize(w io.Writer, all []outcome) error {
	fmt.Fprint(w, "\n| Workload | Time / default | / fastest peer | / fastest without arena | Peak / default | / leanest peer | Idle / default | MiB committed / live |\n|---|--:|--:|--:|--:|--:|--:|--:|\n")
	var logPeaks []float64
	for _, o := range all {
		if o.ours.Pool == nil || o.ours.Pool.Allocs == 0 {
			return fmt.Errorf("%s: ortshim's pool was not used", o.name)
		}
		if !o.ours.Equal {
			return fmt.Errorf("%s: ortshim's outputs differ from stock", o.name)
		}
		stock := o.peers[0]
		noArena := slices.DeleteFunc(slices.Clone(o.peers), func(r trial.Result) bool {
			return !slices.ContainsFunc(peers, func(p peer) bool { return p.name == r.Name && p.memory == "none" })
		})
		leanest := slices.MinFunc(o.peers, func(a, b trial.Result) int { return cmp.Compare(a.Peak, b.Peak) })
		fmt.Fprintf(w, "| %s | %.2f | %s | %s | %s | %s | %s | %d / %.0f |\n", o.name, stock.Ratio.Median,
			againstFastest(o.peers), againstFastest(noArena),
			o.against(o.ours.Peak, stock.Peak), o.against(o.ours.Peak, leanest.Peak), o.against(o.ours.Idle, stock.Idle),
			o.ours.Pool.PeakCommitted>>20, float64(o.ours.Pool.Peak)/(1<<20))
		if len(o.Cases) > 1 {
			logPeaks = append(logPeaks, math.Log(o.mib(o.ours.Peak)/o.mib(stock.Peak)))
		}
	}
	if len(logPeaks) > 0 {
		var sum float64
		for _, l := range logPeaks {
			sum += l
		}
		fmt.Fprintf(w, "\nPeak / default on varying shapes, geometric mean: %.2f\n", math.Exp(sum/float64(len(logPeaks))))
	}
	return nil
}

func againstFastest(results []trial.Result) string {
	if len(results) == 0 {
		return ""
	}
	fastest := slices.MaxFunc(results, func(a, b trial.Result) int { return cmp.Compare(a.Ratio.Median, b.Ratio.Median) })
	return fmt.Sprintf("%.2f", fastest.Ratio.Median)
}

// against compares resident sizes as a ratio of working memory or, for a tiny
// model, where that would be a ratio of noise, as a difference.
func (o outcome) against(ours, theirs uint64) string {
	if o.mib(o.peers[0].Peak) < 32 {
		return fmt.Sprintf("%+.1f MiB", (float64(ours)-float64(theirs))/(1<<20))
	}
	return fmt.Sprintf("%.2f", o.mib(ours)/o.mib(theirs))
}
