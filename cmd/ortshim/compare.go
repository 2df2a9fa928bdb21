package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/internal/tool/trial"
	"github.com/ortshim/go-ortshim/ortshim"
)

type compareFlags struct {
	modelFlags
	cases, rounds int
	idle          time.Duration
	plot          string
}

func newCompareCommand() *cobra.Command {
	var f compareFlags
	cmd := &cobra.Command{
		Use:   "compare MODEL",
		Short: "Compare a model's time and memory on stock ONNX Runtime and on ortshim",
		Long: `Run a model in two processes, one on ONNX Runtime's default arena and one on
ortshim, over a range of shapes. Check that the outputs are equal, and show the
time, the peak memory and the idle memory of each. This needs Linux.

--shape gives the largest shape. The others are down to a quarter of it on each
axis that the model leaves free. Memory is resident memory above that of the
stock process once loaded.`,
		Example: `  ortshim compare testdata/unet.onnx
  ortshim compare encoder.onnx --shape input_ids=8x512 --plot memory.png`,
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := f.compare(cmd.Context(), args[0], cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			if f.json {
				err = json.NewEncoder(cmd.OutOrStdout()).Encode(report)
			} else {
				err = report.print(cmd.OutOrStdout())
			}
			if f.plot != "" {
				err = errors.Join(err, report.plot(f.plot))
			}
			if !report.Ortshim.Equal && report.Stock.Repeatable {
				err = errors.Join(err, errors.New("the outputs differ from stock"))
			}
			return err
		},
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.IntVar(&f.cases, "cases", 12, "how many shapes to try")
	flags.IntVar(&f.rounds, "rounds", 5, "timed passes over them")
	flags.DurationVar(&f.idle, "idle", 10*time.Second, "how long to wait before reading idle memory")
	flags.StringVar(&f.plot, "plot", "", "draw resident memory over time in this `file` (.png, .svg or .pdf)")
	return cmd
}

type compareReport struct {
	Model   string `json:"model"`
	Version string `json:"onnxruntime"`
	// Shapes holds the inputs' shapes for each case.
	Shapes      []map[string][]int `json:"shapes"`
	RunsPerPass int                `json:"runs_per_pass"`
	IdleSeconds float64            `json:"idle_seconds"`
	Stock       trial.Result       `json:"stock"`
	Ortshim     trial.Result       `json:"ortshim"`
}

func (f *compareFlags) compare(ctx context.Context, model string, progress io.Writer) (*compareReport, error) {
	if f.cases < 1 || f.cases > 1000 || f.rounds < 1 || f.idle < 0 {
		return nil, errors.New("want --cases from 1 to 1000, --rounds of 1 or more, and no negative --idle")
	}
	if err := checkPlotPath(f.plot); err != nil {
		return nil, err
	}
	spec, err := f.spec()
	if err != nil {
		return nil, err
	}
	rt, err := ortshim.Install(ortshim.Config{})
	if err != nil {
		return nil, err
	}
	fmt.Fprintln(progress, "choosing shapes")
	cases, err := chooseCases(ctx, rt, model, f.threads, spec, f.cases)
	if err != nil {
		return nil, err
	}
	rt.Trim()

	const shortestPass = 100 * time.Millisecond
	plan := trial.Plan{
		Rounds: f.rounds, Repeat: int(shortestPass/cases.took + 1), Idle: f.idle, Sample: f.plot != "",
		Progress: func(step string) { fmt.Fprintln(progress, step) },
	}
	job := compareJob{Library: rt.Library(), Model: model, Threads: f.threads, Cases: cases.specs}
	if plan.Subject, err = job.setup("ortshim"); err != nil {
		return nil, err
	}
	job.Stock = true
	stock, err := job.setup("stock")
	if err != nil {
		return nil, err
	}
	plan.Peers = []trial.Setup{stock}
	ours, peers, err := trial.Run(ctx, plan)
	if err != nil {
		return nil, err
	}
	return &compareReport{
		Model: model, Version: rt.Version(), Shapes: cases.shapes, RunsPerPass: plan.Repeat * len(cases.specs),
		IdleSeconds: f.idle.Seconds(), Stock: peers[0], Ortshim: ours,
	}, nil
}

func (j compareJob) setup(name string) (trial.Setup, error) {
	self, err := os.Executable()
	if err != nil {
		return trial.Setup{}, err
	}
	text, err := json.Marshal(j)
	return trial.Setup{Name: name, Command: []string{self, compareWorker, string(text)}}, err
}

func (r *compareReport) print(w io.Writer) error {
	fmt.Fprintf(w, "\n%q on ONNX Runtime %s, %d shape(s), the largest %v\n\n", r.Model, r.Version, len(r.Shapes), showShapes(r.Shapes[0]))
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\tstock\tortshim\tratio\t")
	ms := func(result trial.Result) float64 { return 1000 * result.Time.Seconds() / float64(r.RunsPerPass) }
	fmt.Fprintf(table, "time a run\t%.4g ms\t%.4g ms\t%.2f\t\n", ms(r.Stock), ms(r.Ortshim), r.Stock.Ratio.Median)
	memory := func(name string, stock, ours uint64) {
		stock, ours = trial.Working(stock, r.Stock), trial.Working(ours, r.Stock)
		fmt.Fprintf(table, "%s\t%s\t%s\t%.2f\t\n", name, bytesize.Format(stock), bytesize.Format(ours), float64(ours)/float64(max(stock, 1)))
	}
	memory("peak memory", r.Stock.Peak, r.Ortshim.Peak)
	memory(fmt.Sprintf("after %g s idle", r.IdleSeconds), r.Stock.Idle, r.Ortshim.Idle)
	if err := table.Flush(); err != nil {
		return err
	}

	verdict := "The outputs are bit-identical."
	if !r.Stock.Repeatable {
		verdict = "The outputs cannot be compared: the model gives other ones each time."
	} else if !r.Ortshim.Equal {
		verdict = "The outputs DIFFER."
	}
	_, err := fmt.Fprintf(w, "\n%s The pool served %d allocations.\n", verdict, r.Ortshim.Pool.Allocs)
	return err
}
