package allocator

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// That the landmarks work is shown by the limit's tests on fp16 Attention.
func TestTheProbeFindsLandmarks(t *testing.T) {
	lib, _, _ := setUp(t)
	landmarks, err := findLandmarks(lib)
	require.NoError(t, err)
	// Two are our own frames, and the rest ORT's.
	require.Greater(t, len(landmarks), 3)
	require.Less(t, len(landmarks), 16)
}
