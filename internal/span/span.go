// Package span says whether two ranges of memory share a byte.
package span

import "github.com/ortshim/go-ortshim/memoryinfo"

// A Span is the bytes from Start up to End. The zero Span overlaps nothing.
type Span struct {
	Memory     memoryinfo.Info
	Start, End uintptr
}

// Of returns the span of size bytes at an address.
func Of[A ~uintptr](memory memoryinfo.Info, start A, size int) Span {
	return Span{memory, uintptr(start), uintptr(start) + uintptr(size)}
}

// Size returns the number of bytes.
func (a Span) Size() int64 { return int64(a.End - a.Start) }

// Overlaps reports whether two spans share a byte.
func (a Span) Overlaps(b Span) bool {
	return max(a.Start, b.Start) < min(a.End, b.End) && SameSide(a.Memory, b.Memory)
}

// SameSide reports whether code that can reach one memory can reach the other.
func SameSide(a, b memoryinfo.Info) bool { return a == b || a.HostAccessible() && b.HostAccessible() }
