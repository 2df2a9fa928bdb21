package testenv_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
)

func TestLibrary(t *testing.T) {
	cache := testenv.EmptyCache(t)
	require.NoError(t, os.MkdirAll(filepath.Dir(cache.Library("build")), 0o755))
	require.NoError(t, os.WriteFile(cache.Library("build"), nil, 0o644))
	require.NoError(t, os.WriteFile(cache.DefaultFile(), []byte("build"), 0o644))
	t.Setenv("ORT_DISABLE_TELEMETRY", "")

	t.Setenv("ORTSHIM_LIBRARY", "")
	require.Equal(t, cache.Library("build"), testenv.Library(t))
	require.Equal(t, "1", os.Getenv("ORT_DISABLE_TELEMETRY"))

	t.Setenv("ORTSHIM_LIBRARY", cache.DefaultFile())
	require.Equal(t, cache.DefaultFile(), testenv.Library(t))
}

func TestModelFromAnyFolder(t *testing.T) {
	want, err := filepath.Abs("../../../testdata/add.onnx")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	require.Equal(t, want, testenv.Model(t, "add.onnx"))
}
