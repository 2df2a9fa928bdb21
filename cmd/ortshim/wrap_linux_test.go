package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/provider/neuron/neurontest"
)

// inFolderWithNEFF moves to a new folder that has a toy NEFF, m.neff.
func inFolderWithNEFF(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("m.neff", []byte("toy-neff\ninput a=b:0 float32 1x3\noutput y float32 3 mul a=b:0 a=b:0"), 0o600))
}

func TestWrapThenRun(t *testing.T) {
	t.Setenv("ORTSHIM_LIBRARY", testenv.Library(t))
	neurontest.Shared(t)
	for name, tc := range map[string]struct {
		flags []string
		model string
	}{
		"from libnrt": {nil, "m.onnx"},
		"from flags":  {[]string{"--input", "a=b:0=float32:1x3", "--output", "y=float32:3"}, "m.onnx"},
		"embedded":    {[]string{"--embed", "--to", "far/away.onnx"}, "far/away.onnx"},
	} {
		t.Run(name, func(t *testing.T) {
			inFolderWithNEFF(t)
			require.NoError(t, os.Mkdir("far", 0o700))
			require.Equal(t, outcome{0, tc.model + "\n", "input   \"a=b:0\"  float32[1 3]\noutput  \"y\"  float32[3]\n"},
				invoke(t, append([]string{"wrap", "m.neff"}, tc.flags...)...))

			ran := invoke(t, "run", tc.model, "--device", "neuron:0", "--input", "1,2,3")
			require.Zero(t, ran.status, ran.stderr)
			require.Contains(t, ran.stdout, "1 4 9")
		})
	}
}

func TestWrapRefuses(t *testing.T) {
	fake := neurontest.Shared(t)
	inFolderWithNEFF(t)
	require.NoError(t, os.Mkdir("far", 0o700))
	for name, text := range map[string]string{"bad.neff": "garbage", "empty.neff": "", "taken.onnx": "precious"} {
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	live := fake.Get(neurontest.Live)
	for line, want := range map[string]string{
		"":                           "takes the path of one NEFF",
		"missing.neff":               "no such file",
		"empty.neff":                 "it is empty",
		"bad.neff":                   "it may be damaged",
		"m.neff --to far/m.onnx":     "outside the model's folder",
		"m.neff --to taken.onnx":     "replace it with --force",
		"m.neff --to m.neff --force": "would replace the NEFF",
		"m.neff --input x=int8":      "at least one input and one output",
		"m.neff --input x":           "want NAME=TYPE:SHAPE",
		"m.neff --output y=real:3":   `unknown element type "real"`,
		"m.neff --output y=int8:3xn": `--output "y=int8:3xn"`,
	} {
		invoke(t, append([]string{"wrap"}, strings.Fields(line)...)...).requireFailure(t, want)
	}
	require.NoFileExists(t, "m.onnx")
	require.Equal(t, live, fake.Get(neurontest.Live))
	require.Zero(t, invoke(t, "wrap", "m.neff", "--to", "taken.onnx", "--force").status)
}

func FuzzParseTensors(f *testing.F) {
	for _, seed := range []string{"x=float32:1x3", "a=b=int8", "=:", "x=int8:-1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, arg string) {
		values, err := parseTensors("--input", []string{arg})
		if err != nil {
			require.ErrorContains(t, err, "--input")
			return
		}
		require.True(t, strings.HasPrefix(arg, values[0].Name+"="))
		for _, n := range values[0].Shape {
			require.GreaterOrEqual(t, n, 0)
		}
	})
}
