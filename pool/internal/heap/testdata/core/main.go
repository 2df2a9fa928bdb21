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
	unfit([]*int{nil}, 0)
	runtime.LockOSThread() // reads the goroutine
}

// unfit calls the runtime in each of the hidden ways.
//
//go:noinline
func unfit(list []*int, i int) { list[i] = new(int) }
