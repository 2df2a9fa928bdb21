package strided

// CopyPacked carries out a plan over elements of 2 or 4 bits, packed with the
// first in the lowest bits. The two sides must not overlap.
func (p *Plan) CopyPacked(dst, src []byte, bits int) {
	mask := byte(1)<<bits - 1
	for to, from := range p.Runs {
		to, from := to*bits, from*bits
		for end := to + p.Width*bits; to < end; {
			step := bits
			if (to|from)&7 == 0 && end-to >= 8 {
				step = 8 * copy(dst[to>>3:end>>3], src[from>>3:])
			} else {
				value := src[from>>3] >> (from & 7) & mask
				dst[to>>3] = dst[to>>3]&^(mask<<(to&7)) | value<<(to&7)
			}
			to, from = to+step, from+step
		}
	}
}
