// Command core links the allocator's core, for TestCoreIsFreestanding to
// disassemble.
package main

import (
	"runtime"

	"github.com/ortshim/go-ortshim/pool/internal/heap"
	"github.com/ortshim/go-ortshim/provider/host"
)

func main() {
	h, _ := heap.New(heap.Config{Pager: host.New()}, heap.Settings{})
	heap.Enter(h, heap.OpClose, 0, nil)
	unfit([]*int{nil}, 0, func() *int { return new(int) })
	runtime.LockOSThread() // reads the goroutine
}

// unfit calls the runtime in each of the hidden ways.
//
//go:noinline
func unfit(list []*int, i int, hidden func() *int) { list[i], list[0] = new(int), hidden() }
