package tlsf

import "math/bits"

// Each power of two is a row, cut into equal columns.
const (
	columnBits = 5
	columns    = 1 << columnBits
	rows       = 64
)

// bins sorts free ranges by size. Indexes are reduced modulo their array's
// length only so that the compiler drops its bounds checks.
type bins struct {
	rowMask    uint64 // the rows with a non-empty bin
	columnMask [rows]uint32
	heads      [rows * columns]Ref
}

// binOf reads size as a small floating-point number. It never decreases, and
// is zero only for zero.
func binOf(size uintptr) uintptr {
	exponent := uintptr(bits.Len64(uint64(size)|columns)-(columnBits+1)) % 64
	return exponent*columns + size>>exponent
}

func (b *bins) insert(free Ref) {
	f := free.Get()
	bin := binOf(f.Size) % (rows * columns)
	f.bin, f.prev, f.next = bin, 0, b.heads[bin]
	if f.next != 0 {
		f.next.Get().prev = free
	}
	b.heads[bin] = free
	b.columnMask[bin/columns] |= 1 << (bin % columns)
	b.rowMask |= 1 << (bin / columns)
}

func (b *bins) remove(free Ref) {
	f := free.Get()
	bin := f.bin % (rows * columns)
	f.bin = 0
	if f.next != 0 {
		f.next.Get().prev = f.prev
	}
	if f.prev != 0 {
		f.prev.Get().next = f.next
		return
	}
	if b.heads[bin] = f.next; f.next == 0 {
		if b.columnMask[bin/columns] &^= 1 << (bin % columns); b.columnMask[bin/columns] == 0 {
			b.rowMask &^= 1 << (bin / columns)
		}
	}
}

// update refiles a range whose size has changed.
func (b *bins) update(free Ref) {
	if binOf(free.Get().Size) != free.Get().bin {
		b.remove(free)
		b.insert(free)
	}
}

func (b *bins) fit(size uintptr) Ref {
	// The size's own bin also holds smaller ranges, but its head is often the
	// hole that an equal block has just left.
	bin := binOf(size) % (rows * columns)
	if head := b.heads[bin]; head != 0 && head.Get().Size >= size {
		return head
	}
	row := bin / columns
	larger := b.columnMask[row] &^ (2<<(bin%columns) - 1)
	if larger == 0 {
		above := b.rowMask &^ (2<<row - 1)
		if above == 0 {
			return 0
		}
		row = uintptr(bits.TrailingZeros64(above)) % rows
		larger = b.columnMask[row]
	}
	return b.heads[(row*columns+uintptr(bits.TrailingZeros32(larger)))%(rows*columns)]
}
