package capi

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// That the landmarks work is shown by the limit's tests on fp16 Attention.
func TestLearnLoopsFindsLandmarks(t *testing.T) {
	lib, _, _ := setUp(t)
	require.NoError(t, lib.LearnLoops())
	// Two are our own frames, and the rest ORT's.
	require.Greater(t, int(lib.loop.count), 3)
	require.Less(t, int(lib.loop.count), 16)
}
