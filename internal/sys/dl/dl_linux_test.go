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

func TestRedirectChangesOneLibrarysCalls(t *testing.T) {
	const source = `
		#include <unistd.h>
		long own(void) { return getpid(); }
		long parent(void) { return getppid(); }
		int fake(void) { return 1 << 30; }`
	for name, flags := range map[string][]string{
		"a table that stays writable": {"-Wl,-z,lazy"},
		"a read-only table":           {"-Wl,-z,relro,-z,now"},
		"calls without stubs":         {"-Wl,-z,relro,-z,now", "-fno-plt"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "changed.so")
			require.NoError(t, cclient.Compile(path, source, flags...))
			changed, err := cclient.Open(path)
			require.NoError(t, err)
			other, err := cclient.Load(source, flags...)
			require.NoError(t, err)
			image, err := dl.Open(path)
			require.NoError(t, err)

			fake := image.Symbol("fake")
			require.NoError(t, dl.Redirect(fake, map[string]uintptr{"getpid": fake, "not_imported": fake}))
			require.EqualValues(t, 1<<30, changed.Call("own"))
			require.EqualValues(t, os.Getppid(), changed.Call("parent"))
			require.EqualValues(t, os.Getpid(), other.Call("own"))
		})
	}
	require.ErrorContains(t, dl.Redirect(8, nil), "no library holds 0x8")
}
