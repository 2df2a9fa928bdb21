package main

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

func invokeRun(t *testing.T, model string, args ...string) outcome {
	t.Helper()
	t.Setenv("ORTSHIM_LIBRARY", testenv.Library(t))
	return invoke(t, append([]string{"run", testenv.Model(t, model)}, args...)...)
}

func TestRunAcceptsEveryModelUnaided(t *testing.T) {
	models, err := filepath.Glob("../../testdata/*.onnx")
	require.NoError(t, err)
	require.NotEmpty(t, models)
	for _, model := range models {
		got := invokeRun(t, filepath.Base(model), "--json", "--threads", "1")
		require.Zero(t, got.status, got.stderr)
		var report runReport
		require.NoError(t, json.Unmarshal([]byte(got.stdout), &report))
		assert.NotEmpty(t, report.Outputs, model)
		assert.Positive(t, report.Stats.Allocs, model)
	}
}

func TestRunShowsValues(t *testing.T) {
	assert.Regexp(t, `output +"sum" +float32\[5\] +11 12 13 14 …`, invokeRun(t, "add.onnx", "--input", "x=1,2,3,4,5", "--input", "y=10").stdout)
	assert.Contains(t, invokeRun(t, "strings.onnx", "--shape", "1", "--input", "names=a,\x1b").stdout, `"hello, a,\x1b"`)
	assert.Contains(t, invokeRun(t, "zipmap.onnx", "--input", "1,2,3").stdout, `["ant" "bee" "cat" → 1 2 3]`)
}

func TestRunSavesWhatItCanReadBack(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	saved := invokeRun(t, "add.onnx", "--input", "x=1,2", "--input", "y=10", "--save", dir)
	require.Zero(t, saved.status, saved.stderr)
	assert.Regexp(t, `"sum" +float32\[\] +23\n`, invokeRun(t, "scalar.onnx", "--input", filepath.Join(dir, "sum.npy")).stdout)
}

func TestSavedNamesStayInTheFolder(t *testing.T) {
	dir, reports := t.TempDir(), []valueReport{{Name: "../a/b"}}
	x, err := tensor.FromSlice([]float32{1})
	require.NoError(t, err)
	require.NoError(t, saveValues(dir, reports, ortshim.Outputs{"../a/b": x}))
	assert.FileExists(t, filepath.Join(dir, "..%2Fa%2Fb.npy"))
}

func TestRunRefusesBadArguments(t *testing.T) {
	invoke(t, "run").requireFailure(t, "the path of one model")
	invokeRun(t, "README.md").requireFailure(t, "README.md")
	invokeRun(t, "add.onnx", "--shape", "x=1xq").requireFailure(t, `"q" is not a length`)
	invokeRun(t, "add.onnx", "--shape", "z=1").requireFailure(t, `no input "z", only ["x" "y"]`)
	invokeRun(t, "add.onnx", "--shape", "x=2x2").requireFailure(t, "want float32[n], got float32[2 2]")
	invokeRun(t, "add.onnx", "--shape", "x=2", "--shape", "y=3").requireFailure(t, `The inputs were ["x" float32[2] "y" float32[3]]`)
	invokeRun(t, "add.onnx", "--shape", "x=9999999999999").requireFailure(t, `input "x"`)
	invokeRun(t, "add.onnx", "--output", "z").requireFailure(t, `no output "z"`)
	invokeRun(t, "strings.onnx", "--save", t.TempDir()).requireFailure(t, `save output "greetings"`)
}
