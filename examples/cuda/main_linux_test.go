package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/fakeprovider"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/provider/cuda/cudatest"
)

func TestBothOutputsStayOnTheGPU(t *testing.T) {
	cudatest.System(t)
	defer fakeprovider.Install()()
	t.Setenv("ORTSHIM_LIBRARY", testenv.Library(t))
	model := testenv.Model(t, "unet.onnx")
	var output strings.Builder
	require.NoError(t, run(t.Context(), &output, model, model))
	require.Regexp(t, `^(unet.onnx gave \[1 3 64 64\] on cuda:0\n){2}12288 values`, output.String())
}
