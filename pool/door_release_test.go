//go:build linux && (amd64 || arm64) && !race && !asan && !msan

package pool

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

// Every other test passes through the ordinary door too, so only this one
// notices a Go release that the trampoline's build constraint leaves out.
func TestThisGoReleaseHasTheDirectDoor(t *testing.T) {
	t.Setenv("ORTSHIM_DOOR", "")
	door, err := chooseDoor()
	require.NoError(t, err)
	require.Equal(t, Direct, door, "verify the door on %s as docs/architecture.md describes", runtime.Version())
	require.False(t, tooNew(runtime.Version()), "raise newestRelease")
}

func TestALaterReleaseIsNoticed(t *testing.T) {
	for release, want := range map[string]bool{"go1.26.8": false, "go1.27.3": false, "go1.28rc1": true, "go1.28.0": true} {
		require.Equal(t, want, tooNew(release), release)
	}
}
