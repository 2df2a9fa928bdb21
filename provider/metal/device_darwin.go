package metal

import (
	"errors"
	"runtime"
	"sync"

	"github.com/ebitengine/purego"
	"github.com/ebitengine/purego/objc"

	"github.com/ortshim/go-ortshim/provider"
)

// A gpu is an MTLDevice.
type gpu struct {
	device            objc.ID
	pushPool, popPool uintptr // C functions
}

var defaultDevice = sync.OnceValues(func() (device, error) {
	const frameworks = "/System/Library/Frameworks/"
	// A command-line program has no default device until CoreGraphics is loaded.
	_, errGraphics := symbol(frameworks+"CoreGraphics.framework/CoreGraphics", "CGMainDisplayID")
	create, errCreate := symbol(frameworks+"Metal.framework/Metal", "MTLCreateSystemDefaultDevice")
	push, errPush := symbol("/usr/lib/libobjc.A.dylib", "objc_autoreleasePoolPush")
	pop, errPop := symbol("/usr/lib/libobjc.A.dylib", "objc_autoreleasePoolPop")
	if err := errors.Join(errGraphics, errCreate, errPush, errPop); err != nil {
		return nil, err
	}
	g := &gpu{pushPool: push, popPool: pop}
	defer g.autoreleasePool()()
	if g.device = objc.ID(call(create)); g.device == 0 {
		return nil, errors.New("this Mac has no GPU that Metal can use")
	}
	return g, nil
})

func symbol(library, name string) (uintptr, error) {
	handle, err := purego.Dlopen(library, purego.RTLD_LAZY|purego.RTLD_GLOBAL)
	if err != nil {
		return 0, err
	}
	return purego.Dlsym(handle, name)
}

func call(function uintptr, args ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, args...)
	return result
}

// autoreleasePool catches the temporary objects that Metal makes, until drain. A
// pool belongs to a thread, and Go's threads have none.
func (g *gpu) autoreleasePool() (drain func()) {
	runtime.LockOSThread()
	pool := call(g.pushPool)
	return func() {
		call(g.popPool, pool)
		runtime.UnlockOSThread()
	}
}

func (g *gpu) send(to objc.ID, selector string, args ...any) objc.ID {
	defer g.autoreleasePool()()
	return to.Send(objc.RegisterName(selector), args...)
}

func (g *gpu) id() uintptr { return uintptr(g.device) }

func (g *gpu) maxBufferLength() uint64 { return uint64(g.send(g.device, "maxBufferLength")) }

func (g *gpu) newSharedBuffer(length uint64) Buffer {
	const storageModeShared = uint64(0)
	return Buffer(g.send(g.device, "newBufferWithLength:options:", length, storageModeShared))
}

func (g *gpu) contents(b Buffer) provider.Addr { return provider.Addr(g.send(objc.ID(b), "contents")) }

func (g *gpu) release(b Buffer) { g.send(objc.ID(b), "release") }
