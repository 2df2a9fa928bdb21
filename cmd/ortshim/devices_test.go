package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
)

func TestDevicesExplainsEachKind(t *testing.T) {
	t.Setenv("ORTSHIM_LIBRARY", testenv.Library(t))
	t.Setenv("ORTSHIM_LIMIT", "2 gib")
	require.Regexp(t, `^cpu +usable +(direct|ordinary) door, a limit of 2.00 GiB, ONNX Runtime 1\.`, invoke(t, "devices").stdout)

	t.Setenv("ORTSHIM_LIMIT", "lots")
	var reports []deviceReport
	require.NoError(t, json.Unmarshal([]byte(invoke(t, "devices", "--json").stdout), &reports))
	require.False(t, reports[0].Usable)
	require.Contains(t, reports[0].Detail, "ORTSHIM_LIMIT")
	var names []string
	for _, r := range reports {
		require.NotEmpty(t, r.Detail)
		names = append(names, r.Device.String())
	}
	require.Subset(t, names, []string{"cpu", "cuda:0", "metal:0", "neuron:0"})
}

func TestRunRefusesAnUnusableDevice(t *testing.T) {
	invokeRun(t, "add.onnx", "--device", "tpu").requireFailure(t, "the known ones are Cpu")
	invokeRun(t, "add.onnx", "--device", "CUDA:9999").requireFailure(t, "open cuda:9999")
}
