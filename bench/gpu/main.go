// Gpu measures ortshim on cuda:0 beside its peers, and says which targets it
// meets. See docs/cuda.md.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ortshim/go-ortshim/internal/tool/fakeprovider"
	"github.com/ortshim/go-ortshim/provider/cuda"
)

var parts = map[string]func(*bench) error{
	"alloc": (*bench).alloc, "copy": (*bench).copy, "trace": (*bench).trace, // these need only the driver
	"models": (*bench).models,
}

func main() {
	log.SetFlags(0)
	b := new(bench)
	flag.StringVar(&b.modelDir, "models", "testdata", "`folder` of unet.onnx and encoder.onnx")
	flag.StringVar(&b.python, "python", "python3", "Python with PyTorch, or empty to leave that peer out")
	flag.BoolVar(&b.rehearsal, "rehearse", false, "use tiny sizes and the fake provider, to check this program on the fake driver")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("name some of: alloc copy trace models")
	}
	if err := b.run(os.Stdout, flag.Args()...); err != nil {
		log.Fatal(err)
	}
}

type bench struct {
	modelDir, python string
	rehearsal        bool

	out    io.Writer
	missed []string
}

// run goes on after a part fails, since time on a GPU may be scarce.
func (b *bench) run(w io.Writer, names ...string) error {
	for _, name := range names {
		if parts[name] == nil {
			return fmt.Errorf("there is no part %q", name)
		}
	}
	gpus, err := cuda.List(cuda.Config{})
	if err != nil {
		return err
	}
	fmt.Fprintln(w, "cuda:0 is", gpus[0])
	if b.rehearsal {
		fmt.Fprintln(w, "This is a rehearsal: its figures mean nothing.")
		defer fakeprovider.Install()()
	}
	b.out = w
	b.row("measure", "ours", "peer", "", "ratio", "target")
	var failures []error
	for _, name := range names {
		if err := parts[name](b); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
		}
	}
	if len(b.missed) > 0 && !b.rehearsal {
		failures = append(failures, errors.New("missed: "+strings.Join(b.missed, "; ")))
	}
	return errors.Join(failures...)
}

// row prints at once, so that a crash or a time limit loses no figure.
func (b *bench) row(measure, ours, peer, peerName, ratio, verdict string) {
	fmt.Fprintf(b.out, "%-44s %9s %9s  %-16s %6s  %s\n", measure, ours, peer, peerName, ratio, verdict)
}

func figure(v float64) string { return fmt.Sprintf("%.5g", v) }

// scale returns the size of something in a real run, or in a rehearsal.
func (b *bench) scale(full, rehearsal int) int {
	if b.rehearsal {
		return rehearsal
	}
	return full
}

// report adds a row. Every figure is a cost, and the target is the most that
// ours may be over the peer's, or zero for none.
func (b *bench) report(measure string, ours float64, peerName string, peer, target float64) {
	var verdict string
	switch {
	case target == 0:
	case peer > 0 && ours <= peer*target:
		verdict = fmt.Sprintf("≤ %.2f, met", target)
	default:
		verdict = fmt.Sprintf("≤ %.2f, MISSED", target)
		b.missed = append(b.missed, measure+" against "+peerName)
	}
	b.row(measure, figure(ours), figure(peer), peerName, fmt.Sprintf("%.3f", ours/peer), verdict)
}

// race returns the median seconds of each subject. They take turns, after one
// turn to warm up.
func (b *bench) race(subjects ...func() error) ([]float64, error) {
	times := make([][]float64, len(subjects))
	for range 1 + b.scale(9, 1) {
		for i, subject := range subjects {
			start := time.Now()
			if err := subject(); err != nil {
				return nil, err
			}
			times[i] = append(times[i], time.Since(start).Seconds())
		}
	}
	medians := make([]float64, len(subjects))
	for i := range times {
		medians[i] = median(times[i][1:])
	}
	return medians, nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

const mib = 1 << 20
