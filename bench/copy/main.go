// Copy times tensor copies beside NumPy's copyto and the C library's memmove,
// and prints a Markdown table.
//
//	go run ./bench/copy [-run REGEXP] [-rounds N] [-sample DURATION]
//
// It needs NumPy in the interpreter that $PYTHON names, python3 by default. The
// contenders take turns in every round, so that drift in the machine's speed
// falls on all alike, and each figure is a median over the rounds. A case fails
// unless ortshim and NumPy produce the same bytes.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/bytesize"
)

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
	only   = flag.String("run", "", "time only the cases whose group and name match this `regexp`")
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
	peer, err := startNumPy()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, peer.close()) }()

	fmt.Printf("%s %s/%s on %d threads, NumPy %s, medians of %d\n\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), peer.version, *rounds)
	fmt.Println("| Copy | Case | Size | ortshim | One thread | NumPy | memmove | Speed against the peer | Target | Go allocations |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|--:|---|--:|")
	for _, c := range allCases() {
		if filter.MatchString(c.group.name + " " + c.name) {
			if err := c.report(peer); err != nil {
				return fmt.Errorf("%s %s: %w", c.group.name, c.name, err)
			}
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
	ns, err := medians([contenders]timer{
		ortshim:   ours.time,
		numpyPeer: peer.time,
		oneThread: func(n int) (time.Duration, error) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
			return ours.time(n)
		},
		memmovePeer: func(n int) (time.Duration, error) {
			start := time.Now()
			memmove(ours.dst, ours.src, min(ours.size, len(ours.src)), n)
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
	speed, verdict := ns[c.group.peer]/ns[ortshim], "met"
	if speed < c.group.target {
		verdict = "**missed**"
	}
	fmt.Printf("| %s | %s | %s | %s | %s | %s | %s | %.2f | %g %s | %d |\n",
		c.group.name, c.name, bytesize.Format(uint64(ours.size)),
		duration(ns[ortshim]), duration(ns[oneThread]), duration(ns[numpyPeer]), duration(ns[memmovePeer]),
		speed, c.group.target, verdict, allocs)
	return nil
}

// medians returns each timer's nanoseconds per copy.
func medians(timers [contenders]timer) (ns [contenders]float64, err error) {
	var loops [contenders]int
	for i, timer := range timers {
		if loops[i], err = calibrate(timer); err != nil {
			return ns, err
		}
	}
	var samples [contenders][]float64
	for round := range *rounds {
		for turn := range timers {
			i := (round + turn) % len(timers)
			elapsed, err := timers[i](loops[i])
			if err != nil {
				return ns, err
			}
			samples[i] = append(samples[i], float64(elapsed)/float64(loops[i]))
		}
	}
	for i := range samples {
		slices.Sort(samples[i])
		ns[i] = samples[i][*rounds/2]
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

func describe(typ dtype.Type, shape []int) string {
	return typ.String() + " " + strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", "×")
}
