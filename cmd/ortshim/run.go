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
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/ortshim"
)

type runFlags struct {
	modelFlags
	outputs      []string
	device, save string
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
	f.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.device, "device", "cpu", "where to run, such as cuda:0 or neuron:0")
	flags.StringArrayVar(&f.outputs, "output", nil, "ask only for the output of this `name`")
	flags.StringVar(&f.save, "save", "", "save the outputs as .npy files in this `folder`")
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
	spec, err := f.spec()
	if err != nil {
		return nil, err
	}
	device, err := memoryinfo.Parse(f.device)
	if err != nil {
		return nil, fmt.Errorf("--device: %w", err)
	}
	rt, err := ortshim.Install(ortshim.Config{})
	if err != nil {
		return nil, err
	}
	report := &runReport{Model: model, Version: rt.Version()}

	start := time.Now()
	s, err := rt.Load(model, ortshim.WithThreads(f.threads), ortshim.OnDevice(device))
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
