package main

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
)

// Compare starts its own executable, which here is the test. Working from init
// also shows that a program can run models there, through either door.
func init() {
	if len(os.Args) > 1 && os.Args[1] == compareWorker {
		main()
	}
}

func invokeCompare(t *testing.T, model string, args ...string) outcome {
	t.Helper()
	t.Setenv("ORTSHIM_LIBRARY", testenv.Library(t))
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	return invoke(t, append([]string{"compare", model, "--rounds=1", "--idle=0", "--threads=1"}, args...)...)
}

func compareJSON(t *testing.T, model string, args ...string) (report compareReport) {
	got := invokeCompare(t, testenv.Model(t, model), append(args, "--json")...)
	require.Zero(t, got.status, got.stderr)
	require.Contains(t, got.stderr, "round 1 of 1")
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &report))
	require.True(t, report.Ortshim.Equal && report.Stock.Repeatable)
	require.Positive(t, report.Ortshim.Pool.Allocs)
	return report
}

func TestCompareVariesShapesBelowTheOneGiven(t *testing.T) {
	report := compareJSON(t, "unet.onnx", "--shape", "1x3x512x512", "--cases", "5")
	require.Len(t, report.Shapes, 5)
	require.Equal(t, []int{1, 3, 512, 512}, report.Shapes[0]["input"])
	for _, shapes := range report.Shapes[1:] {
		require.Less(t, shapes["input"][2]*shapes["input"][3], 512*512)
	}
	require.Zero(t, report.Stock.Pool.Allocs)
	require.Less(t, report.Ortshim.Peak, report.Stock.Peak)
}

func TestCompareChoosesShapesItself(t *testing.T) {
	report := compareJSON(t, "add.onnx", "--cases", "3")
	require.Greater(t, len(report.Shapes), 1)
	require.Equal(t, report.Shapes[1]["x"], report.Shapes[1]["y"])
	require.Len(t, compareJSON(t, "zipmap.onnx").Shapes, 1)
}

func TestComparePlotKeepsNamesAsText(t *testing.T) {
	dir := t.TempDir()
	model, plot := filepath.Join(dir, "<b>&$x_{.onnx"), filepath.Join(dir, "plot.svg")
	require.NoError(t, os.Symlink(testenv.Model(t, "strings.onnx"), model))
	got := invokeCompare(t, model, "--plot", plot, "--cases=1", "--idle=50ms")
	require.Zero(t, got.status, got.stderr)
	require.Regexp(t, `(?s)time a run.*peak memory.*idle.*bit-identical`, got.stdout)

	picture, err := os.ReadFile(plot)
	require.NoError(t, err)
	var svg struct {
		Texts []string `xml:"g>text"`
	}
	require.NoError(t, xml.Unmarshal(picture, &svg))
	require.Contains(t, svg.Texts[0], `"<b>&$x_{.onnx"`)
}

func TestCompareRefusesBadInput(t *testing.T) {
	unet := testenv.Model(t, "unet.onnx")
	invokeCompare(t, "absent.onnx").requireFailure(t, "no such file")
	invokeCompare(t, "compare.go").requireFailure(t, "rotobuf parsing failed")
	invokeCompare(t, unet, "--shape", "1x3x33x33").requireFailure(t, `The inputs were "input" [1 3 33 33]`)
	invokeCompare(t, unet, "--shape", "1x3x999999x999999").requireFailure(t, "out of memory")
	invokeCompare(t, unet, "--plot", "a.doc").requireFailure(t, ".png, .svg or .pdf")
	invokeCompare(t, unet, "--cases", "0").requireFailure(t, "--cases")
}
