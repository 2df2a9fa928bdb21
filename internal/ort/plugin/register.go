package plugin

// #include "tables.h"
import "C"

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/sys/fork"
	"github.com/ortshim/go-ortshim/internal/sys/forwarder"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

// There are two ways into ORT. A Go program calls Register. A shared library is
// loaded by ORT, and calls Factory from its CreateEpFactories.

// pluginPath names this process as a plugin. ORT takes one only by path, and
// cannot load the running executable.
var pluginPath = sync.OnceValues(func() (string, error) {
	return forwarder.New(map[string]uintptr{
		"CreateEpFactories": uintptr(C.ortshim_CreateEpFactories),
		"ReleaseEpFactory":  uintptr(C.ortshim_ReleaseEpFactory),
	})
})

// registering holds each *factory, by registration name, while ORT asks for it.
var registering sync.Map

// A Plugin is an execution provider that has been registered.
type Plugin struct{ factory *factory }

// Register adds p to the environment, for the life of the process. It needs
// Linux.
func Register(l *capi.Library, p ExecutionProvider) (*Plugin, error) {
	f, err := newFactory(l, p, nil)
	if err == nil {
		err = f.register()
	}
	if err != nil {
		return nil, fmt.Errorf("register %s with %q: %w", p.Name, l.Path, err)
	}
	return &Plugin{f}, nil
}

func (f *factory) register() error {
	path, err := pluginPath()
	if err != nil {
		return err
	}
	native, err := capi.NativePath(path)
	if err != nil {
		return err
	}
	env, err := f.lib.KeepEnv()
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s %p", f.Name, f.c) // a provider may be registered once for each device
	registering.Store(name, f)
	defer registering.Delete(name)
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return f.lib.check(C.ortshim_RegisterExecutionProviderLibrary(f.lib.api, (*C.OrtEnv)(env), text, (*C.ORTCHAR_T)(native)))
}

// Append makes sessions created with options offer their nodes to
// the plugin first, on the device that has the given memory.
func (p *Plugin) Append(options capi.Options, memory memoryinfo.Info) error {
	d, err := p.factory.device(memory)
	if err != nil {
		return err
	}
	listed, l := d.listed, d.lib
	if listed == nil {
		return fmt.Errorf("ONNX Runtime has no room for %s among the devices of %s", memory, d.Name)
	}
	env, _ := l.KeepEnv() // registering took it
	return l.check(C.ortshim_SessionOptionsAppendExecutionProvider_V2(l.api, (*C.OrtSessionOptions)(options.Pointer), (*C.OrtEnv)(env), &listed, 1, nil, nil, 0))
}

// Factory returns an OrtEpFactory for a plugin library to hand to ORT. It needs no
// release.
func Factory(lib *capi.Library, p ExecutionProvider) (unsafe.Pointer, error) {
	f, err := newFactory(lib, p, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.Name, err)
	}
	if p.Name == capi.HostPlugin {
		hostFactories.Store(uintptr(unsafe.Pointer(f.c)), lib.Base)
	}
	return unsafe.Pointer(f.c), nil
}

// Host returns a provider that claims no node. ORT puts its allocator, which is
// over the host's pool, on the environment.
func Host(host *pool.Pool) ExecutionProvider {
	return ExecutionProvider{Name: capi.HostPlugin, Pools: []*pool.Pool{host}}
}

// hostFactories has the table of each such provider, which a forked child can use.
var hostFactories = fork.NewMap[uintptr, capi.Base]("host factories")

func init() {
	for table, base := range hostFactories.All() {
		lib, _ := capi.At(base) // the parent had all three
		host, _ := pool.Host()
		_, _ = newFactory(lib, Host(host), (*C.ortshim_factory)(vm.Pointer(table)))
	}
}
