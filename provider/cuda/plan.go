package cuda

import (
	"math"
	"math/bits"
	"slices"

	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/cuda/internal/driver"
)

// These are written into copy.ptx too.
const (
	threads  = 256
	tileSide = 32
)

// A plan is the parameter of the kernel in copy.ptx.
type plan struct {
	dst, src    provider.Addr
	count, rank uint64
	tiled       uint64
	x, y        axis
	axes        [provider.MaxRank + 1]axis // a run of several elements is one more
}

type axis struct {
	n, reciprocal uint64
	dst, src      int64
}

func axisOf(a provider.Axis) axis {
	reciprocal, _ := bits.Div64(1, 0, uint64(a.N))
	return axis{uint64(a.N), reciprocal, int64(a.Dst), int64(a.Src)}
}

// planCopy returns a launch that moves elements of 1<<shift bytes. Its grid is
// empty if the copy is too large.
func planCopy(c *provider.StridedCopy) (p *plan, launch driver.Launch, shift int) {
	// A misaligned access would kill the context, so the element divides all.
	all := uint64(c.Dst) | uint64(c.Src) | c.Width | 1<<(len(elements)-1)
	axes := slices.Clone(c.Axes[:c.Rank])
	for _, a := range axes {
		all |= uint64(a.Dst | a.Src)
	}
	shift = bits.TrailingZeros64(all)
	size := 1 << shift
	if n := int(c.Width) / size; n > 1 {
		axes = append(axes, provider.Axis{N: n, Dst: size, Src: size})
	}
	slices.Reverse(axes)

	p = &plan{dst: c.Dst, src: c.Src, count: 1}
	for _, a := range axes {
		p.count *= uint64(a.N)
	}
	if y := tiledAxis(axes, size, p.count); y != 0 {
		p.tiled, p.x, p.y = 1, axisOf(axes[0]), axisOf(axes[y])
		p.count /= p.x.n * p.y.n
		axes = slices.Delete(axes, y, y+1)[1:]
		launch = driver.Launch{
			Grid:   [3]uint32{groups(p.x.n, tileSide), groups(p.y.n, tileSide), uint32(p.count)},
			Block:  [3]uint32{tileSide, threads / tileSide, 1},
			Shared: uint32(tileSide * (tileSide + 1) * size),
		}
	} else {
		launch = driver.Launch{Grid: [3]uint32{groups(p.count, threads), 1, 1}, Block: [3]uint32{threads, 1, 1}}
	}
	p.rank = uint64(len(axes))
	for i, a := range axes {
		p.axes[i] = axisOf(a)
	}
	return p, launch, shift
}

// tiledAxis returns the axis along which the source is adjacent, if the copy is
// a transpose worth tiling, or else zero. Axes are innermost first.
func tiledAxis(axes []provider.Axis, size int, count uint64) int {
	const (
		minSide = tileSide / 2 // a thinner tile idles most of its threads
		maxGrid = math.MaxUint16
	)
	y := slices.IndexFunc(axes, func(a provider.Axis) bool { return a.Src == size || a.Src == -size })
	if y <= 0 || min(axes[0].N, axes[y].N) < minSide || axes[y].N > maxGrid*tileSide ||
		count/uint64(axes[0].N*axes[y].N) > maxGrid {
		return 0
	}
	return y
}

// groups returns how many groups of the given size cover n, or zero if a grid
// cannot hold that many.
func groups(n, size uint64) uint32 {
	if count := (n + size - 1) / size; count <= math.MaxInt32 {
		return uint32(count)
	}
	return 0
}
