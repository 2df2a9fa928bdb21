// Package testenv gives tests what they need from outside their package:
// ONNX Runtime, the models in testdata, and a fresh process.
package testenv

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/sys/ortlib"
)

// Library returns the path of ONNX Runtime, which is $ORTSHIM_LIBRARY or else
// the installed default, and turns its telemetry off. Without a library the
// test fails: a skip would let a suite pass that ran nothing.
func Library(t testing.TB) string {
	t.Helper()
	// Unlike t.Setenv, this works in parallel tests and outlasts the test, as
	// the loaded library does.
	require.NoError(t, os.Setenv("ORT_DISABLE_TELEMETRY", "1"))

	if path := os.Getenv("ORTSHIM_LIBRARY"); path != "" {
		require.FileExists(t, path, "ORTSHIM_LIBRARY must name the ONNX Runtime library")
		return path
	}
	path, err := ortlib.Find()
	require.NoError(t, err, "from a clone: go run ./cmd/ortshim install")
	return path
}

// startDir is the folder of the package under test, whatever t.Chdir does later.
var startDir, _ = os.Getwd()

// Model returns the absolute path of a model in the repository's testdata
// folder, such as "unet.onnx".
func Model(t testing.TB, name string) string {
	t.Helper()
	// Packages and nested modules have testdata folders of their own; the
	// generator marks the one with the models.
	for dir := startDir; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "testdata", "generate.py")); err == nil {
			path := filepath.Join(dir, "testdata", name)
			require.FileExists(t, path)
			return path
		}
		require.NotEqual(t, dir, filepath.Dir(dir), "no testdata/generate.py in or above %s", startDir)
	}
}

// EmptyCache points the user's cache at a new folder until the test ends.
func EmptyCache(t testing.TB) ortlib.Cache {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, dir)
	}
	cache, err := ortlib.UserCache()
	require.NoError(t, err)
	return cache
}
