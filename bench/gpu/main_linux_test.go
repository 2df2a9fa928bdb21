package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/provider/cuda/cudatest"
)

func TestEveryPartRunsOnTheFake(t *testing.T) {
	fake := cudatest.System(t)
	t.Setenv("ORTSHIM_LIBRARY", testenv.Library(t))
	python := filepath.Join(t.TempDir(), "python")
	require.NoError(t, os.WriteFile(python, []byte("#!/bin/sh\ncat >/dev/null\necho 1e-9\n"), 0o755))
	b := bench{modelDir: filepath.Dir(testenv.Model(t, "unet.onnx")), python: python, rehearsal: true}

	var output strings.Builder
	require.NoError(t, b.run(&output, "alloc", "copy", "trace"))
	require.Zero(t, fake.Get("objects"))
	require.Contains(t, b.missed, "peak on the trace, MiB against PyTorch")
	require.NoError(t, b.run(&output, "models"))
	for text, rows := range map[string]int{"cuMemAllocAsync": 1, "cuMemcpyAsync": 4, "PyTorch": 6, " stock ": 6, "ORT's arena": 1, "loading": 1} {
		require.Equal(t, rows, strings.Count(output.String(), text), "%s in\n%s", text, &output)
	}
}

func TestAFailedPartLosesNoFigures(t *testing.T) {
	cudatest.System(t)
	var output strings.Builder
	err := (&bench{python: "false", rehearsal: true}).run(&output, "copy", "alloc")
	require.ErrorContains(t, err, "copy: run PyTorch")
	require.Equal(t, 5, strings.Count(output.String(), "FAILED"), output.String())
	require.Contains(t, output.String(), "cuMemAllocAsync")
}
