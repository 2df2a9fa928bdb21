package metal

/*
#include <stdint.h>

typedef uintptr_t word;

// Metal's temporary objects need an autorelease pool, which belongs to a thread.
// Goroutines change threads, so the pool opens and closes within one call.
//
// Every function here takes and returns only integers and pointers, which travel
// in registers, so one signature serves them all.
static word ortshim_metal_call(word push, word pop, word function, word a, word b, word c, word d) {
	word pool = ((word (*)(void))push)();
	word result = ((word (*)(word, word, word, word))function)(a, b, c, d);
	((void (*)(word))pop)(pool);
	return result;
}

static word ortshim_metal_selector(word sel_registerName, const char *name) {
	return ((word (*)(const char *))sel_registerName)(name);
}
*/
import "C"

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/dl"
	"github.com/ortshim/go-ortshim/provider"
)

// A gpu is an MTLDevice, and the Objective-C runtime's functions for calling it.
type gpu struct {
	device                               uintptr
	pushPool, popPool, selector, message uintptr
}

var defaultGPU = sync.OnceValues(func() (*gpu, error) {
	if runtime.GOOS != "darwin" {
		return nil, errors.New("Metal needs macOS, not " + runtime.GOOS) //nolint:staticcheck // a proper noun
	}
	return openGPU(
		"/usr/lib/libobjc.A.dylib",
		"/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics", // without which there is no default device
		"/System/Library/Frameworks/Metal.framework/Metal")
})

// openGPU loads the libraries, for the life of the process, and finds the GPU.
func openGPU(libraries ...string) (*gpu, error) {
	var (
		g                  gpu
		systemDefault, all uintptr
	)
	missing := map[string]*uintptr{
		"objc_autoreleasePoolPush": &g.pushPool, "objc_autoreleasePoolPop": &g.popPool,
		"sel_registerName": &g.selector, "objc_msgSend": &g.message,
		"MTLCreateSystemDefaultDevice": &systemDefault, "MTLCopyAllDevices": &all,
	}
	for _, path := range libraries {
		image, err := dl.Open(path)
		if err != nil {
			return nil, err
		}
		for name, function := range missing {
			if *function = image.Symbol(name); *function != 0 {
				delete(missing, name)
			}
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("the system has no %v", slices.Sorted(maps.Keys(missing)))
	}

	// Some releases of macOS give a daemon or a command-line program no default,
	// and yet list the GPU. The list is kept, and so keeps the device.
	if g.device = g.call(systemDefault, 0, 0, 0, 0); g.device == 0 {
		g.device = g.send(g.call(all, 0, 0, 0, 0), "firstObject", 0, 0)
	}
	if g.device == 0 {
		return nil, errors.New("this Mac has no GPU that Metal can use")
	}
	return &g, nil
}

func (g *gpu) call(function, a, b, c, d uintptr) uintptr {
	return uintptr(C.ortshim_metal_call(C.word(g.pushPool), C.word(g.popPool), C.word(function), C.word(a), C.word(b), C.word(c), C.word(d)))
}

// send sends a message, which ignores the arguments that it does not take.
func (g *gpu) send(to uintptr, selector string, a, b uintptr) uintptr {
	name := (*C.char)(unsafe.Pointer(unsafe.StringData(selector + "\x00")))
	return g.call(g.message, to, uintptr(C.ortshim_metal_selector(C.word(g.selector), name)), a, b)
}

func (g *gpu) maxBufferLength() uint64 { return uint64(g.send(g.device, "maxBufferLength", 0, 0)) }

// newSharedBuffer returns zero if there is no memory.
func (g *gpu) newSharedBuffer(length uint64) Buffer {
	const storageModeShared = 0
	return Buffer(g.send(g.device, "newBufferWithLength:options:", uintptr(length), storageModeShared))
}

func (g *gpu) contents(b Buffer) provider.Addr {
	return provider.Addr(g.send(uintptr(b), "contents", 0, 0))
}

func (g *gpu) release(b Buffer) { g.send(uintptr(b), "release", 0, 0) }
