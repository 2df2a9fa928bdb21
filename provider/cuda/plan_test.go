package cuda

import (
	"fmt"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/provider"
)

func TestThePlanIsTheKernelsParameter(t *testing.T) {
	require.Contains(t, copyTemplate, fmt.Sprintf(".b8 plan[%d]", unsafe.Sizeof(plan{})))
}

// These copies are too large to run on the fake.
func TestLaunchesKeepWithinTheGrid(t *testing.T) {
	type axes = [provider.MaxRank]provider.Axis
	for name, tc := range map[string]struct {
		copy  provider.StridedCopy
		shift int
		grid  [3]uint32
	}{
		"a slice moves vectors": {
			provider.StridedCopy{Width: 4096, Rank: 1, Axes: axes{{N: 1000, Dst: 4096, Src: 8192}}}, 4, [3]uint32{1000, 1, 1}},
		"an odd address moves bytes": {
			provider.StridedCopy{Src: 1, Width: 256, Rank: 1, Axes: axes{{N: 10, Dst: 256, Src: 512}}}, 0, [3]uint32{10, 1, 1}},
		"a transpose is tiled": {
			provider.StridedCopy{Width: 4, Rank: 2, Axes: axes{{N: 64, Dst: 400, Src: 4}, {N: 100, Dst: 4, Src: 256}}}, 2, [3]uint32{4, 2, 1}},
		"unless it has too many rows": {
			provider.StridedCopy{Width: 1, Rank: 2, Axes: axes{{N: 1 << 21, Dst: 32, Src: 1}, {N: 32, Dst: 1, Src: 1 << 21}}}, 0, [3]uint32{1 << 18, 1, 1}},
		"or too many planes": {
			provider.StridedCopy{Width: 1, Rank: 3, Axes: axes{{N: 1 << 16, Dst: 256, Src: 256}, {N: 16, Dst: 16, Src: 1}, {N: 16, Dst: 1, Src: 16}}}, 0, [3]uint32{1 << 16, 1, 1}},
		"too many elements": {
			provider.StridedCopy{Width: 1, Rank: 1, Axes: axes{{N: 1 << 39, Dst: 1, Src: -1}}}, 0, [3]uint32{0, 1, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			_, launch, shift := planCopy(&tc.copy)
			require.Equal(t, tc.shift, shift)
			require.Equal(t, tc.grid, launch.Grid)
		})
	}
}
