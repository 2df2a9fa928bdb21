// Copy times tensor copies beside NumPy's copyto and the C library's memmove,
// and prints a Markdown table.
//
//	go run ./bench/copy [-run REGEXP] [-rounds N] [-sample DURATION]
//
// It needs NumPy in the interpreter that $PYTHON names, python3 by default. The
// contenders take turns in every round, so that drift in the machine's speed
// falls on all alike, and each figure is a median over the rounds. A case fails
// unless ortshim and NumPy produce the same bytes.
//
// For a quick look, choose rows by their first three columns:
//
//	go run ./bench/copy -run 'contiguous.* 64.0 KiB' -rounds 5
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/ortshim/go-ortshim/internal/tool/trial"
)

// A contender is a column of the table.
type contender int

const (
	ortshim contender = iota
	oneThread
	numpyPeer
	memmovePeer
	contenders
)

// A timer does a copy n times, and says how long that took.
type timer func(n int) (time.Duration, error)

var (
	only   = flag.String("run", "", "time only the cases whose copy, case and size, joined by spaces, match this `regexp`")
	rounds = flag.Int("rounds", 9, "samples of each contender")
	sample = flag.Duration("sample", 10*time.Millisecond, "least length of a sample")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "copy:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	filter, err := regexp.Compile(*only)
	if err != nil {
		return fmt.Errorf("-run: %w", err)
	}
	if *rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	cases := slices.DeleteFunc(allCases(), func(c benchCase) bool { return !filter.MatchString(c.title(" ")) })
	if len(cases) == 0 {
		return fmt.Errorf("-run: no case matches %q; they read like %q", *only, allCases()[0].title(" "))
	}
	peer, err := startNumPy()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, peer.close()) }()

	fmt.Printf("%s %s/%s on %d threads, NumPy %s, medians of %d\n\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), peer.version, *rounds)
	fmt.Println("| Copy | Case | Size | ortshim | One thread | NumPy | memmove | Speed against the peer | Quartiles | Target |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|--:|--:|---|")
	for _, c := range cases {
		if err := c.report(peer); err != nil {
			return fmt.Errorf("%s: %w", c.title(" "), err)
		}
	}
	return nil
}

func (c benchCase) report(peer *numpy) (err error) {
	ours, err := newSubject(c)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ours.tensors.Close()) }()
	if err := peer.prepare(c, ours.checksum); err != nil {
		return err
	}
	ns, err := measure([contenders]timer{
		ortshim:   ours.time,
		numpyPeer: peer.time,
		oneThread: func(n int) (time.Duration, error) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
			return ours.time(n)
		},
		memmovePeer: func(n int) (time.Duration, error) {
			start := time.Now()
			memmove(ours.dst, ours.src, min(c.size(), len(ours.src)), n)
			return time.Since(start), nil
		},
	})
	if err != nil {
		return err
	}
	allocs, err := ours.allocations()
	if err != nil {
		return err
	}
	speeds := make([]float64, *rounds)
	for round := range speeds {
		speeds[round] = ns[c.group.peer][round] / ns[ortshim][round]
	}
	speed := trial.SpreadOf(speeds)
	verdict := "met"
	if speed.Median < c.group.target {
		verdict = "**missed**"
	}
	if allocs > 0 {
		verdict += ", **allocates**"
	}
	fmt.Printf("| %s |", c.title(" | "))
	for _, samples := range ns {
		fmt.Printf(" %s |", duration(trial.SpreadOf(samples).Median))
	}
	fmt.Printf(" %.2f | %.2f–%.2f | %g %s |\n", speed.Median, speed.Low, speed.High, c.group.target, verdict)
	return nil
}

// measure returns each timer's nanoseconds per copy, in each round.
func measure(timers [contenders]timer) (ns [contenders][]float64, err error) {
	var loops [contenders]int
	for i, timer := range timers {
		if loops[i], err = calibrate(timer); err != nil {
			return ns, err
		}
	}
	for round := range *rounds {
		for turn := range timers {
			i := (round + turn) % len(timers)
			elapsed, err := timers[i](loops[i])
			if err != nil {
				return ns, err
			}
			ns[i] = append(ns[i], float64(elapsed)/float64(loops[i]))
		}
	}
	return ns, nil
}

// calibrate warms a timer up, and returns how many copies make a sample.
func calibrate(timer timer) (int, error) {
	for n := 1; ; n *= 2 {
		if elapsed, err := timer(n); err != nil || elapsed >= *sample {
			return n, err
		}
	}
}

func duration(ns float64) string {
	for _, unit := range []string{"ns", "µs"} {
		if ns < 999.5 {
			return fmt.Sprintf("%.3g %s", ns, unit)
		}
		ns /= 1000
	}
	return fmt.Sprintf("%.3g ms", ns)
}
