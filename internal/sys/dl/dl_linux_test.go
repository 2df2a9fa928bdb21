package dl_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/sys/dl"
	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
)

func TestOpenRefusesALibraryCutAnywhere(t *testing.T) {
	path := filepath.Join(t.TempDir(), "whole.so")
	require.NoError(t, cclient.Compile(path, "int answer = 42;"))
	image, err := dl.Open(path)
	require.NoError(t, err)
	require.NotZero(t, image.Symbol("answer"))
	image.Close()

	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, size := range []int{0, 10, 100, 4096, len(whole) - 1} {
		path := filepath.Join(t.TempDir(), "cut.so")
		require.NoError(t, os.WriteFile(path, whole[:size], 0o755))
		_, err := dl.Open(path)
		require.ErrorContains(t, err, "not a whole shared library", "%d bytes", size)
	}
}
