package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/onnx"
	"github.com/ortshim/go-ortshim/internal/ort/neuronep"
	"github.com/ortshim/go-ortshim/internal/tool/feed"
	"github.com/ortshim/go-ortshim/provider/neuron"
)

type wrapFlags struct {
	inputs, outputs []string
	to              string
	embed, force    bool
}

func newWrapCommand() *cobra.Command {
	var f wrapFlags
	cmd := &cobra.Command{
		Use:   "wrap NEFF",
		Short: "Write the ONNX model that runs a compiled Neuron model",
		Long: `Write an ONNX model whose one node runs a NEFF, and print its path. AWS's
compiler makes the NEFF; ortshim does not.

The inputs and outputs come from libnrt, which needs a free NeuronCore. On any
other machine, give them all as flags, under the NEFF's own names. They are then
checked when the model is loaded.`,
		Example: `  ortshim wrap model.neff
  ortshim wrap model.neff --input input0=float32:1x3x224x224 --output output0=float32:1x1000
  ortshim run model.onnx --device neuron:0`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("wrap takes the path of one NEFF, but got %q; see `ortshim wrap --help`", args)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.wrap(args[0], cmd.ErrOrStderr()); err != nil {
				return fmt.Errorf("wrap %q: %w", args[0], err)
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), f.to)
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.inputs, "input", nil, "an input, as `NAME=TYPE:SHAPE`; a scalar has no :SHAPE")
	flags.StringArrayVar(&f.outputs, "output", nil, "an output, as `NAME=TYPE:SHAPE`")
	flags.StringVar(&f.to, "to", "", "write the model to this `file` (default the NEFF's name, with .onnx)")
	flags.BoolVar(&f.embed, "embed", false, "put the NEFF inside the model, instead of its path")
	flags.BoolVar(&f.force, "force", false, "replace the file if it exists")
	return cmd
}

func (f *wrapFlags) wrap(path string, progress io.Writer) error {
	stem := strings.TrimSuffix(path, filepath.Ext(path))
	if f.to == "" {
		f.to = stem + ".onnx"
	}
	w := neuronep.Wrapper{Name: filepath.Base(stem)}
	var err error
	if w.NEFF, err = os.ReadFile(path); err != nil {
		return err
	}
	if len(w.NEFF) == 0 {
		return errors.New("it is empty")
	}
	if err := f.checkTarget(path); err != nil {
		return err
	}
	if !f.embed {
		if w.Path, err = pathFrom(filepath.Dir(f.to), path); err != nil {
			return err
		}
	}
	if w.Inputs, w.Outputs, err = f.tensors(w.NEFF); err != nil {
		return err
	}
	model, err := w.Model()
	if err != nil {
		return err
	}
	for _, v := range w.Inputs {
		fmt.Fprintf(progress, "input   %q  %s%v\n", v.Name, v.Type, v.Shape)
	}
	for _, v := range w.Outputs {
		fmt.Fprintf(progress, "output  %q  %s%v\n", v.Name, v.Type, v.Shape)
	}
	return os.WriteFile(f.to, model, 0o666)
}

// checkTarget guards the model that the NEFF was compiled from, which is likely
// to have the default name.
func (f *wrapFlags) checkTarget(neff string) error {
	source, _ := os.Stat(neff)
	switch target, err := os.Stat(f.to); {
	case err == nil && os.SameFile(source, target):
		return errors.New("the model would replace the NEFF; name another file with --to")
	case err == nil && !f.force:
		return fmt.Errorf("%q exists; name another file with --to, or replace it with --force", f.to)
	}
	return nil
}

// pathFrom returns the way from a folder to a file with links resolved, since the
// loader follows none that leaves the folder.
func pathFrom(folder, file string) (string, error) {
	for _, path := range []*string{&folder, &file} {
		absolute, err := filepath.Abs(*path)
		if err == nil {
			*path, err = filepath.EvalSymlinks(absolute)
		}
		if err != nil {
			return "", err
		}
	}
	return filepath.Rel(folder, file)
}

func (f *wrapFlags) tensors(neff []byte) (inputs, outputs []onnx.Value, err error) {
	if len(f.inputs)+len(f.outputs) > 0 {
		inputs, errIn := parseTensors("--input", f.inputs)
		outputs, errOut := parseTensors("--output", f.outputs)
		return inputs, outputs, errors.Join(errIn, errOut)
	}
	inputs, outputs, err = askLibnrt(neff)
	if errors.Is(err, neuron.ErrUnavailable) {
		err = fmt.Errorf("%w\nWithout a device, describe the NEFF with --input and --output", err)
	}
	return inputs, outputs, err
}

func askLibnrt(neff []byte) (inputs, outputs []onnx.Value, err error) {
	runtime, err := neuron.Open("")
	if err != nil {
		return nil, nil, err
	}
	core, err := runtime.Core(0)
	if err != nil {
		return nil, nil, err
	}
	model, err := core.Load(neff)
	if err != nil {
		return nil, nil, err
	}
	return neuronep.Values(model.Inputs()), neuronep.Values(model.Outputs()), model.Close()
}

func parseTensors(flag string, args []string) ([]onnx.Value, error) {
	values := make([]onnx.Value, len(args))
	for i, arg := range args {
		at := strings.LastIndexByte(arg, '=') // a name may have any character
		if at < 0 {
			return nil, fmt.Errorf("%s %q: want NAME=TYPE:SHAPE, such as x=float32:1x3", flag, arg)
		}
		typeName, shape, hasShape := strings.Cut(arg[at+1:], ":")
		v := &values[i]
		var err error
		if v.Type, err = dtype.Parse(typeName); err == nil && hasShape {
			v.Shape, err = feed.ParseShape(shape)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %q: %w", flag, arg, err)
		}
		v.Name = arg[:at]
	}
	return values, nil
}
