package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ortshim/go-ortshim/internal/tool/trial"
)

// A column is one figure of each outcome. Those that are ratios also get a
// geometric mean.
type column struct {
	title string
	cell  func(outcome) (text string, ratio float64)
}

var (
	timeColumns = []column{
		{"A run", func(o outcome) (string, float64) { return rounded(o.perRun(o.ours)).String(), 0 }},
		{"/ default", func(o outcome) (string, float64) { return ratio(o.peers[0].Ratio.Median) }},
		{"/ fastest peer (quartiles)", func(o outcome) (string, float64) {
			best := o.fastest(func(r trial.Result) bool { return r.Finalist })
			return spread(best.Ratio), best.Ratio.Median
		}},
		{"/ fastest without arena", func(o outcome) (string, float64) { return ratio(o.fastest(hasNoArena).Ratio.Median) }},
		{"/ floor", func(o outcome) (string, float64) { return ratio(o.floor.Ratio.Median) }},
	}
	memoryColumns = []column{
		{"Peak / default", func(o outcome) (string, float64) { return o.against(o.ours.Peak, o.peers[0].Peak) }},
		{"/ leanest peer", func(o outcome) (string, float64) { return o.against(o.ours.Peak, o.leanest().Peak) }},
		{"Idle / default", func(o outcome) (string, float64) {
			text, _ := o.against(o.ours.Idle, o.peers[0].Idle)
			return text, 0 // it is often zero, which has no place in a geometric mean
		}},
		{"MiB committed / live", func(o outcome) (string, float64) {
			return fmt.Sprintf("%d / %.0f", o.ours.Pool.PeakCommitted/mebibyte, float64(o.ours.Pool.Peak)/mebibyte), 0
		}},
	}
	coldColumns = []column{
		{"Load / default", againstDefault(func(r trial.Result) time.Duration { return r.LoadTime })},
		{"First run / default", againstDefault(func(r trial.Result) time.Duration { return r.FirstRun })},
		{"After idle / default", againstDefault(func(r trial.Result) time.Duration { return r.AfterIdleRun })},
		{"/ fastest without arena", func(o outcome) (string, float64) {
			return ratio(o.ours.AfterIdleRun.Seconds() / o.fastest(hasNoArena).AfterIdleRun.Seconds())
		}},
	}
)

// summarize prints ortshim's ratios as Markdown tables.
func summarize(w io.Writer, all []outcome) {
	runs := slices.DeleteFunc(slices.Clone(all), func(o outcome) bool { return o.Live > 0 })
	for _, via := range interfaces {
		through := slices.DeleteFunc(slices.Clone(runs), func(o outcome) bool { return o.via != via })
		for _, columns := range [][]column{timeColumns, memoryColumns, coldColumns} {
			tabulate(w, "Through "+via, columns, through)
		}
	}
	tabulate(w, "Varying shapes", memoryColumns[:1], slices.DeleteFunc(runs, func(o outcome) bool { return len(o.Cases) == 1 || o.via != all[0].via }))
}

func tabulate(w io.Writer, title string, columns []column, outcomes []outcome) {
	if len(outcomes) == 0 {
		return
	}
	row := func(first string, cell func(column) string) {
		for _, c := range columns {
			first += " | " + cell(c)
		}
		fmt.Fprintf(w, "| %s |\n", first)
	}
	fmt.Fprintln(w)
	row(title, func(c column) string { return c.title })
	fmt.Fprintf(w, "|---|%s\n", strings.Repeat("--:|", len(columns)))
	for _, o := range outcomes {
		row(o.name, func(c column) string {
			text, _ := c.cell(o)
			return text
		})
	}
	row("Geometric mean", func(c column) string {
		var sum, count float64
		for _, o := range outcomes {
			if _, r := c.cell(o); r > 0 {
				sum, count = sum+math.Log(r), count+1
			}
		}
		text, _ := ratio(math.Exp(sum / count))
		return text
	})
}

// ratio is an empty cell for what was not measured.
func ratio(r float64) (string, float64) {
	if r > 0 && !math.IsInf(r, 0) {
		return fmt.Sprintf("%.2f", r), r
	}
	return "", 0
}

func hasNoArena(r trial.Result) bool {
	return slices.ContainsFunc(peers, func(p peer) bool { return p.name == r.Name && p.memory == "none" })
}

func againstDefault(took func(trial.Result) time.Duration) func(outcome) (string, float64) {
	return func(o outcome) (string, float64) { return ratio(took(o.ours).Seconds() / took(o.peers[0]).Seconds()) }
}

// against compares resident sizes as a ratio of working memory or, for a tiny
// model, as a difference.
func (o outcome) against(ours, theirs uint64) (string, float64) {
	if o.tiny() {
		return fmt.Sprintf("%+.1f MiB", (float64(ours)-float64(theirs))/mebibyte), 0
	}
	r := o.working(ours) / o.working(theirs)
	return fmt.Sprintf("%.2f", r), r
}
