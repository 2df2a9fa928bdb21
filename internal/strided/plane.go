package strided

import "unsafe"

const (
	cacheLine = 64
	// tileSide is the side, in runs, of the squares in which a transpose is
	// copied, so that each cache line is used up before it is evicted.
	tileSide = 64
	// shortLoop is a trip count below which entering a loop costs more than
	// running it.
	shortLoop = 8
)

// A plane is a copy over bytes with two axes.
type plane struct {
	outer, inner Axis
	width        int
	stream       bool // it is part of a copy too large for the cache
}

// crossedBy reports whether following a would use the parts of the source's
// cache lines that following the inner axis skips.
func (p *plane) crossedBy(a Axis) bool {
	return p.width < cacheLine && a.Src != 0 && abs(a.Src) < abs(p.inner.Src)
}

// thin reports whether the plane is better copied with its loops exchanged.
func (p *plane) thin() bool {
	return p.width < cacheLine && p.inner.N < shortLoop && p.inner.N < p.outer.N
}

func (p *plane) copy(dst, src unsafe.Pointer) {
	if !p.crossedBy(p.outer) && !p.thin() {
		p.loop(dst, src)
		return
	}
	tile := *p
	rows := tileSide * max(tileSide/p.inner.N, 1) // a narrow plane gets long tiles
	cols := tileSide * max(tileSide/p.outer.N, 1)
	for i := 0; i < p.outer.N; i += tile.outer.N {
		tile.outer.N = next(p.outer.N-i, rows)
		for j := 0; j < p.inner.N; j += tile.inner.N {
			tile.inner.N = next(p.inner.N-j, cols)
			to := unsafe.Add(dst, i*p.outer.Dst+j*p.inner.Dst)
			from := unsafe.Add(src, i*p.outer.Src+j*p.inner.Src)
			if !tile.transpose(to, from) {
				tile.loop(to, from)
			}
		}
	}
}

// next returns the side of the next tile. The last takes the remainder too,
// which alone might be too thin for vectors.
func next(left, side int) int {
	if left < side+side/2 {
		return left
	}
	return side
}

// loop copies the plane one run at a time.
func (p *plane) loop(dst, src unsafe.Pointer) {
	outer, inner := p.outer, p.inner
	if p.thin() {
		outer, inner = inner, outer
	}
	for i := range outer.N {
		to, from := unsafe.Add(dst, i*outer.Dst), unsafe.Add(src, i*outer.Src)
		switch p.width { // arrays of bytes move in one instruction, at any alignment
		case 1:
			line[[1]byte](to, from, inner)
		case 2:
			line[[2]byte](to, from, inner)
		case 4:
			line[[4]byte](to, from, inner)
		case 8:
			line[[8]byte](to, from, inner)
		case 16:
			line[[16]byte](to, from, inner)
		default:
			p.wideLine(to, from, inner)
		}
	}
}

// line copies a T at each step of a. It stays out of line so that its loop gets
// the registers.
//
//go:noinline
func line[T any](dst, src unsafe.Pointer, a Axis) {
	n, to, from := a.N, 0, 0
	for ; n >= 4; n -= 4 {
		d, s := unsafe.Add(dst, to), unsafe.Add(src, from)
		*(*T)(d) = *(*T)(s)
		*(*T)(unsafe.Add(d, a.Dst)) = *(*T)(unsafe.Add(s, a.Src))
		*(*T)(unsafe.Add(d, 2*a.Dst)) = *(*T)(unsafe.Add(s, 2*a.Src))
		*(*T)(unsafe.Add(d, 3*a.Dst)) = *(*T)(unsafe.Add(s, 3*a.Src))
		to, from = to+4*a.Dst, from+4*a.Src
	}
	for ; n > 0; n-- {
		*(*T)(unsafe.Add(dst, to)) = *(*T)(unsafe.Add(src, from))
		to, from = to+a.Dst, from+a.Src
	}
}

// wideLine copies a run at each step of a.
func (p *plane) wideLine(dst, src unsafe.Pointer, a Axis) {
	for i := range a.N {
		to, from := (*byte)(unsafe.Add(dst, i*a.Dst)), (*byte)(unsafe.Add(src, i*a.Src))
		copyRun(unsafe.Slice(to, p.width), unsafe.Slice(from, p.width), p.stream)
	}
}

func abs(n int) int { return max(n, -n) }
