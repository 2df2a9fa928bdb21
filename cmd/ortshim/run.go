package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/internal/feed"
	"github.com/ortshim/go-ortshim/ortshim"
)

type runFlags struct {
	shapes, inputs, outputs []string
	seed                    uint64
	threads                 int
	save                    string
	json                    bool
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run MODEL",
		Short: "Run a model once, and show its outputs, time and memory",
		Long: `Run an ONNX model once on ortshim's memory.

An input that you do not give is generated from a seed. A length that you give
one input also serves the others whose axes have the same name in the model.
NAME= may be left out for the model's first input.`,
		Example: `  ortshim run testdata/unet.onnx --shape input=1x3x64x64
  ortshim run testdata/add.onnx --input x=1,2,3 --input y=10
  ortshim run detector.onnx --input picture.npy --save results --json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("run takes the path of one model, but got %q; see `ortshim run --help`", args)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := f.run(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if f.json {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(report)
			}
			return report.print(cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.shapes, "shape", nil, "an input's shape, as `NAME=1x3x64x64`")
	flags.StringArrayVar(&f.inputs, "input", nil, "an input's `NAME=VALUE`: a .npy file, one value for all its elements, or a list with commas")
	flags.StringArrayVar(&f.outputs, "output", nil, "ask only for the output of this `name`")
	flags.Uint64Var(&f.seed, "seed", 0, "seed for the generated inputs")
	flags.IntVar(&f.threads, "threads", 0, "threads for each operator (default one for each core)")
	flags.StringVar(&f.save, "save", "", "save the outputs as .npy files in this `folder`")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

type runReport struct {
	Model       string        `json:"model"`
	Version     string        `json:"onnxruntime"`
	Inputs      []valueReport `json:"inputs"`
	Outputs     []valueReport `json:"outputs"`
	LoadSeconds float64       `json:"load_seconds"`
	RunSeconds  float64       `json:"run_seconds"`
	Stats       ortshim.Stats `json:"stats"`
}

func (f *runFlags) run(ctx context.Context, model string) (*runReport, error) {
	spec, err := feed.Parse(f.shapes, f.inputs)
	if err != nil {
		return nil, err
	}
	spec.Seed = f.seed
	rt, err := ortshim.Install(ortshim.Config{})
	if err != nil {
		return nil, err
	}
	report := &runReport{Model: model, Version: rt.Version()}

	start := time.Now()
	s, err := rt.Load(model, ortshim.WithThreads(f.threads))
	if err != nil {
		return nil, err
	}
	defer s.Close()
	report.LoadSeconds = time.Since(start).Seconds()

	in, err := spec.Make(s.Inputs())
	if err != nil {
		return nil, err
	}
	defer in.Close()
	report.Inputs = describeValues(s.Inputs(), in)

	var options []ortshim.RunOption
	if len(f.outputs) > 0 {
		options = append(options, ortshim.Only(f.outputs...))
	}
	start = time.Now()
	out, err := s.Run(ctx, in, options...)
	if err != nil {
		return nil, fmt.Errorf("%w\nThe inputs were %v; set them with --shape or --input", err, report.Inputs)
	}
	defer out.Close()
	report.RunSeconds, report.Stats = time.Since(start).Seconds(), rt.Stats()
	report.Outputs = describeValues(s.Outputs(), out)
	if f.save != "" {
		err = saveValues(f.save, report.Outputs, out)
	}
	return report, err
}

func (r *runReport) print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(role string, v valueReport) {
		fmt.Fprintf(table, "%s\t%q\t%s%v\t%s\n", role, v.Name, v.Type, v.Shape, v.Preview)
	}
	for _, v := range r.Inputs {
		row("input", v)
	}
	for _, v := range r.Outputs {
		row("output", v)
	}
	for _, v := range r.Outputs {
		if v.File != "" {
			fmt.Fprintf(table, "saved\t%q\n", v.File)
		}
	}
	fmt.Fprintf(table, "ONNX Runtime %s loaded it in %.1f ms and ran it in %.2f ms, with %d allocations and a peak of %s.\n",
		r.Version, 1000*r.LoadSeconds, 1000*r.RunSeconds, r.Stats.Allocs, bytesize.Format(r.Stats.Peak))
	return table.Flush()
}
