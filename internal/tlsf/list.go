package tlsf

// A List holds retired blocks, which need no memory beyond their own records.
// The zero List is empty.
type List struct{ head Ref }

// Empty reports whether the list holds no block.
func (l *List) Empty() bool { return l.head == 0 }

// Push adds a block that [Heap.Retire] returned.
func (l *List) Push(block Ref) { block.Get().next, l.head = l.head, block }

// Pop removes a block from a list that is not empty.
func (l *List) Pop() Ref {
	block := l.head
	l.head = block.Get().next
	return block
}

// Ranges yields the ranges of the span named r, from the top down, and whether
// each is free.
func (r Ref) Ranges(yield func(r *Range, free bool) bool) {
	for r != 0 && yield(r.Get(), r.Get().bin != 0) {
		r = r.Get().below
	}
}
