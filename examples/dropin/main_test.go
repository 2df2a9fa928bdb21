package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
)

func TestMemoryFollowsTheWork(t *testing.T) {
	testenv.Library(t)
	var out strings.Builder
	require.NoError(t, run(&out, testenv.Model(t, "unet.onnx")))
	require.Regexp(t, `1536×1536 +[1-9]\d* allocations so far, \d{3} MiB held`, out.String())
	require.Regexp(t, `trimmed: [02] MiB held`, out.String())
}
