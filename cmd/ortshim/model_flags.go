package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ortshim/go-ortshim/internal/tool/feed"
)

// modelFlags are common to the commands that run a model.
type modelFlags struct {
	shapes, inputs []string
	seed           uint64
	threads        int
	json           bool
}

func (f *modelFlags) register(cmd *cobra.Command) {
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes the path of one model, but got %q; see `%s --help`", cmd.Name(), args, cmd.CommandPath())
		}
		return nil
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.shapes, "shape", nil, "an input's shape, as `NAME=1x3x64x64`")
	flags.StringArrayVar(&f.inputs, "input", nil, "an input's `NAME=VALUE`: a .npy file, one value for all its elements, or a list with commas")
	flags.Uint64Var(&f.seed, "seed", 0, "seed for the generated inputs")
	flags.IntVar(&f.threads, "threads", 0, "threads for each operator (default one for each core)")
	flags.BoolVar(&f.json, "json", false, "print JSON")
}

func (f *modelFlags) spec() (feed.Spec, error) {
	spec, err := feed.Parse(f.shapes, f.inputs)
	spec.Seed = f.seed
	return spec, err
}
