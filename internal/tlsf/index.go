package tlsf

import (
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
)

const (
	refSize         = unsafe.Sizeof(Ref(0))
	firstBucketBits = 9 // one small page
)

// index is a chained hash table of live blocks by address. ORT frees without a
// size, and a block cannot carry a header where the host cannot read it. Being
// exact, it also catches every bad free.
type index struct {
	table   uintptr
	buckets uintptr // a power of two, or zero before the first grow
	shift   uintptr // 64 - log2(buckets)
	count   uintptr
}

func (x *index) bucket(addr uintptr) *Ref {
	const golden = 0x9E3779B97F4A7C15
	return (*Ref)(vm.Pointer(x.table + addr*golden>>(x.shift%64)*refSize))
}

func (x *index) insert(block Ref) {
	head := x.bucket(block.Get().Addr)
	block.Get().next, *head = *head, block
	if x.count++; x.count > x.buckets {
		x.grow() // without it, chains only get longer
	}
}

func (x *index) remove(addr uintptr) Ref {
	if x.count == 0 {
		return 0
	}
	for link := x.bucket(addr); *link != 0; link = &link.Get().next {
		if block := *link; block.Get().Addr == addr {
			*link = block.Get().next
			x.count--
			return block
		}
	}
	return 0
}

func (x *index) grow() bool {
	old, oldBuckets := x.table, x.buckets
	buckets, shift := 4*oldBuckets, x.shift-2
	if oldBuckets == 0 {
		buckets, shift = 1<<firstBucketBits, 64-firstBucketBits
	}
	table, errno := vm.Map(buckets * refSize)
	if errno != 0 {
		return false
	}
	x.table, x.buckets, x.shift = table, buckets, shift
	for i := range oldBuckets {
		for block := *(*Ref)(vm.Pointer(old + i*refSize)); block != 0; {
			b := block.Get()
			head := x.bucket(b.Addr)
			block, b.next, *head = b.next, *head, block
		}
	}
	if oldBuckets != 0 {
		_ = vm.Unmap(old, oldBuckets*refSize)
	}
	return true
}

func (x *index) dispose() {
	if x.buckets != 0 {
		_ = vm.Unmap(x.table, x.buckets*refSize)
	}
	x.buckets = 0
}
