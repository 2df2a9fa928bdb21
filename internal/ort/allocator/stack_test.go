package allocator

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// That the landmarks work is shown by the limit's tests on fp16 Attention.
func TestTheProbeFindsLandmarks(t *testing.T) {
	lib, _, _ := setUp(t)
	marks, err := findLandmarks(lib)
	require.NoError(t, err)
	half := len(marks.loop) / 2
	require.NotEqual(t, marks.loop[:half], marks.loop[half:], "the two kinds of loop differ")
	for _, mark := range marks.kernel {
		require.NotContains(t, slices.Concat(marks.loop, marks.worker), mark)
	}
}
