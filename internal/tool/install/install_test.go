package install

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheLastInstallIsTheDefaultUnlessKept(t *testing.T) {
	in := newInstaller(t)
	first, err := in.Archive(t.Context(), onDisk(t, tgz(t, release...)))
	require.NoError(t, err)

	other := onDisk(t, zipped(t, release...))
	in.KeepDefault = true
	second, err := in.Archive(t.Context(), other)
	require.NoError(t, err)
	require.NotEqual(t, first, second)
	requireDefault(t, in, first)

	in.KeepDefault = false
	_, err = in.Archive(t.Context(), other)
	require.NoError(t, err)
	requireDefault(t, in, second)
}

func TestConcurrentInstallsShowOnlyWholeBuilds(t *testing.T) {
	in, archive := newInstaller(t), onDisk(t, tgz(t, release...))
	var installs sync.WaitGroup
	for range 16 {
		installs.Go(func() {
			library, err := in.Archive(t.Context(), archive)
			if !assert.NoError(t, err) {
				return
			}
			for name, want := range wholeBuild {
				got, _ := os.ReadFile(filepath.Join(filepath.Dir(library), name))
				assert.Equal(t, want, string(got), name)
			}
		})
	}
	installs.Wait()
	require.Len(t, tree(t, in.Cache.Dir), len(wholeBuild)+1)
}

func TestInterruptionLeavesNothing(t *testing.T) {
	in := newInstaller(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := in.Archive(ctx, onDisk(t, tgz(t, release...)))
	require.ErrorIs(t, err, context.Canceled)
	require.Empty(t, tree(t, in.Cache.Dir))
}

func TestInstallFinishesAKilledOne(t *testing.T) {
	in, archive := newInstaller(t), onDisk(t, tgz(t, release...))
	library, err := in.Archive(t.Context(), archive)
	require.NoError(t, err)

	require.NoError(t, os.Remove(library))
	abandoned, busy := filepath.Join(in.Cache.Dir, stagePrefix+"1"), filepath.Join(in.Cache.Dir, stagePrefix+"2")
	require.NoError(t, os.Mkdir(abandoned, 0o755))
	require.NoError(t, os.Mkdir(busy, 0o755))
	require.NoError(t, os.Chtimes(abandoned, time.Time{}, time.Now().Add(-2*abandonedAfter)))

	_, err = in.Archive(t.Context(), archive)
	require.NoError(t, err)
	require.Equal(t, wholeBuild, tree(t, filepath.Dir(library)))
	require.NoDirExists(t, abandoned)
	require.DirExists(t, busy)
}

func TestVersionWithoutAPin(t *testing.T) {
	in := newInstaller(t)
	_, err := in.Version(t.Context(), "1.2.3")
	require.ErrorContains(t, err, "choose one of 1.23.2, ")

	in.Cache.Arch = "riscv64"
	_, err = in.Version(t.Context(), DefaultVersion)
	require.ErrorContains(t, err, "no pinned wheel for linux/riscv64; install a release archive with --from")
}

func TestEveryVersionIsPinnedOnEveryPlatform(t *testing.T) {
	require.Contains(t, Versions(), DefaultVersion)
	require.Equal(t, Versions(), slices.Sorted(maps.Keys(cudaPins)))
	for version, digests := range pins {
		require.Equal(t, slices.Sorted(maps.Keys(platformTags)), slices.Sorted(maps.Keys(digests)), version)
		for _, digest := range digests {
			require.Regexp(t, "^[0-9a-f]{64}$", digest)
		}
	}
}
