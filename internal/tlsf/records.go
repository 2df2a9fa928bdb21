package tlsf

import (
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
)

const (
	recordSize = Ref(unsafe.Sizeof(Range{}))
	chunkSize  = 4096 * recordSize
)

// records supplies Range records from chunks outside the Go heap. The first
// record of each chunk links to the chunk before.
type records struct {
	spare Ref // used before, and chained through next
	chunk Ref // the newest chunk
	fresh Ref // its first unused record; handing these out in turn touches no page early
}

func (s *records) get() Ref {
	r := s.spare
	if r == 0 {
		return s.unused()
	}
	s.spare = r.Get().next
	return r
}

func (s *records) put(r Ref) { r.Get().next, s.spare = s.spare, r }

func (s *records) unused() Ref {
	if s.chunk == 0 || s.fresh == s.chunk+chunkSize {
		addr, errno := vm.Map(uintptr(chunkSize))
		if errno != 0 {
			return 0
		}
		Ref(addr).Get().next = s.chunk
		s.chunk, s.fresh = Ref(addr), Ref(addr)+recordSize
	}
	s.fresh += recordSize
	return s.fresh - recordSize
}

func (s *records) dispose() {
	for s.chunk != 0 {
		chunk := s.chunk
		s.chunk = chunk.Get().next
		_ = vm.Unmap(uintptr(chunk), uintptr(chunkSize))
	}
	s.spare = 0
}
