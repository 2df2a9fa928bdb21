// Command session times Session.Run beside ORT's raw C API and yalue's sessions.
//
// The contestants take turns within each round, so that drift touches all alike.
// Each figure is a median over the rounds. Run it from the repository's root.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
	"github.com/ortshim/go-ortshim/ortshim"
)

// A contest is one job done in several ways. The first is the baseline.
type contest struct {
	title, target string
	steps         int // in one turn
	entries       []entry
}

type entry struct {
	name string
	turn func(steps int)
}

func main() {
	rounds := flag.Int("rounds", 21, "how many turns each contestant gets")
	tokens := flag.Int("tokens", 256, "how many tokens to decode")
	flag.Parse()
	if *rounds < 1 || *tokens < 1 {
		log.Fatal("-rounds and -tokens must be at least 1")
	}
	raw := must(cclient.Load(rawSource))
	raw.Call("raw_join", cclient.String(must(capi.OpenDefault()).Path))
	rt := must(ortshim.Install(ortshim.Config{}))
	check(ort.InitializeEnvironment())
	fmt.Printf("ONNX Runtime %s, one intra-op thread, medians of %d rounds\n", rt.Version(), *rounds)
	for _, c := range []contest{decoding(rt, *tokens), tiny(rt, raw), preallocated(rt)} {
		c.hold(*rounds)
	}
}

func (c contest) hold(rounds int) {
	times, allocs := make([][]float64, len(c.entries)), make([][]float64, len(c.entries))
	for round := -1; round < rounds; round++ { // the first warms up
		for turn := range c.entries {
			i := (turn + round + 1) % len(c.entries)
			var before, after runtime.MemStats
			runtime.GC() // so that none pays for another's garbage
			runtime.ReadMemStats(&before)
			start := time.Now()
			c.entries[i].turn(c.steps)
			elapsed := time.Since(start)
			runtime.ReadMemStats(&after)
			if round >= 0 {
				times[i] = append(times[i], 1e6*elapsed.Seconds()/float64(c.steps))
				allocs[i] = append(allocs[i], float64(after.Mallocs-before.Mallocs)/float64(c.steps))
			}
		}
	}

	fmt.Printf("\n%s\nTarget: %s\n", c.title, c.target)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tµs a run\tagainst the first\tGo allocations a run")
	for i, e := range c.entries {
		ratios := make([]float64, rounds)
		for round := range ratios {
			ratios[round] = times[i][round] / times[0][round]
		}
		fmt.Fprintf(table, "%s\t%.3f\t%.2f\t%.0f\n", e.name, median(times[i]), median(ratios), median(allocs[i]))
	}
	check(table.Flush())
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// repeat makes a turn of one step.
func repeat(step func() error) func(int) {
	return func(steps int) {
		for range steps {
			check(step())
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
