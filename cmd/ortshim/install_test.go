package main

import (
	"archive/zip"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/sys/ortlib"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
)

// releaseArchive packs the test binary, which suits this platform, as its library.
func releaseArchive(t *testing.T, cache ortlib.Cache) string {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	binary, err := os.ReadFile(self)
	require.NoError(t, err)

	file, err := os.Create(filepath.Join(t.TempDir(), "release.zip"))
	require.NoError(t, err)
	defer file.Close()
	archive := zip.NewWriter(file)
	library, err := archive.CreateHeader(&zip.FileHeader{Name: "release/lib/" + cache.FileName("onnxruntime")})
	require.NoError(t, err)
	_, err = library.Write(binary)
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	return file.Name()
}

func TestInstallPrintsOnlyThePath(t *testing.T) {
	archive := releaseArchive(t, testenv.EmptyCache(t))

	kept := invoke(t, "install", "--from", archive, "--keep-default")
	require.Zero(t, kept.status, kept.stderr)
	require.Contains(t, kept.stderr, "Installed ONNX Runtime")
	_, err := ortlib.Find()
	require.ErrorIs(t, err, ortlib.ErrNotInstalled)

	again := invoke(t, "install", "--from", archive)
	require.Contains(t, again.stderr, "already installed")
	library, err := ortlib.Find()
	require.NoError(t, err)
	require.Equal(t, library+"\n", kept.stdout)
	require.Equal(t, library+"\n", again.stdout)
}

func TestInstallRefuses(t *testing.T) {
	testenv.EmptyCache(t)
	t.Setenv("PATH", t.TempDir())
	for want, args := range map[string][]string{
		"no working pip":      {"install"},
		"choose one of":       {"install", "--version", "1.0"},
		"missing.tgz":         {"install", "--from", "missing.tgz"},
		"[from version]":      {"install", "--from", "a.tgz", "--version", "1.31.1"},
		"--version or --from": {"install", "1.31.1"},
	} {
		invoke(t, args...).requireFailure(t, want)
	}
}
