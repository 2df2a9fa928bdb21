package ortlib_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/sys/ortlib"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
)

func write(t testing.TB, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
}

func TestFind(t *testing.T) {
	cache := testenv.EmptyCache(t)
	requireNotInstalled := func(why string) {
		t.Helper()
		_, err := ortlib.Find()
		require.ErrorIs(t, err, ortlib.ErrNotInstalled)
		require.ErrorContains(t, err, why)
		require.ErrorContains(t, err, "run `ortshim install`")
	}

	requireNotInstalled("no default build in " + cache.Dir)
	require.NoDirExists(t, cache.Dir, "Find only reads")

	write(t, cache.DefaultFile(), "1.31.1\n")
	requireNotInstalled(`"1.31.1" is missing`)

	write(t, cache.Library("1.31.1"), "library")
	write(t, cache.Library("1.32.0"), "library")
	path, err := ortlib.Find()
	require.NoError(t, err)
	require.Equal(t, cache.Library("1.31.1"), path)
}

func TestFindWithoutAHome(t *testing.T) {
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, "")
	}
	_, err := ortlib.Find()
	require.ErrorIs(t, err, ortlib.ErrNotInstalled)
	require.ErrorContains(t, err, "locate the cache")
}

func FuzzDefault(f *testing.F) {
	root := f.TempDir()
	cache := ortlib.Cache{Dir: filepath.Join(root, "cache"), OS: "linux"}
	write(f, cache.Library("1.31.1"), "library")
	write(f, cache.Library("../outside"), "library")
	for _, content := range []string{"1.31.1\r\n", "", "../outside", "1.31.1\x00"} {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		write(t, cache.DefaultFile(), content)
		if path, err := cache.Default(); err != nil {
			require.ErrorIs(t, err, ortlib.ErrNotInstalled)
		} else {
			require.Equal(t, cache.Library("1.31.1"), path)
		}
	})
}
