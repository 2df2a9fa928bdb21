package capi

// #include "ep.h"
import "C"

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/dl"
	"github.com/ortshim/go-ortshim/internal/sys/forwarder"
	"github.com/ortshim/go-ortshim/memoryinfo"
)

// There are two ways into ORT. A Go program calls Register. A shared library is
// loaded by ORT, and calls CreateEpFactories from its export of that name.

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

// A Plugin is an execution provider that a Library has registered.
type Plugin struct{ factory *factory }

// Register adds p to the environment, for the life of the process. It needs
// Linux.
func (l *Library) Register(p ExecutionProvider) (*Plugin, error) {
	f, err := l.newFactory(p)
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
	native, err := nativePath(path)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s %d", f.Name, f.c.handle) // a provider may be registered once for each device
	registering.Store(name, f)
	defer registering.Delete(name)
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return f.lib.check(C.ortshim_RegisterExecutionProviderLibrary(f.lib.api, f.lib.env, text, (*C.ORTCHAR_T)(native)))
}

// Append makes sessions created with an OrtSessionOptions offer their nodes to
// the plugin first, on the device that has the given memory.
func (p *Plugin) Append(options unsafe.Pointer, memory memoryinfo.Info) error {
	d, err := p.factory.device(memory)
	if err != nil {
		return err
	}
	listed, l := d.listed, d.lib
	if listed == nil {
		return fmt.Errorf("ONNX Runtime has no room for %s among the devices of %s", memory, d.Name)
	}
	return l.check(C.ortshim_SessionOptionsAppendExecutionProvider_V2(l.api, (*C.OrtSessionOptions)(options), l.env, &listed, 1, nil, nil, 0))
}

// CreateEpFactories is the body of a plugin library's export of that name. It
// stores an OrtEpFactory in out for each provider that fits, and returns how
// many, or else an OrtStatus. The factories need no release.
//
// base is the OrtApiBase that ORT passed. It may belong to an ORT that is not a
// library of its own, as in Python.
func CreateEpFactories(base unsafe.Pointer, providers []ExecutionProvider, out []unsafe.Pointer) (count int, status unsafe.Pointer) {
	l, err := hosting((*C.OrtApiBase)(base))
	if err != nil { // every release has the first API, and so can be told
		first := &Library{api: C.ortshim_GetApi((*C.OrtApiBase)(base), 1)}
		return 0, unsafe.Pointer(first.statusOf(err))
	}
	count = min(len(providers), len(out))
	for i, p := range providers[:count] {
		f, err := l.newFactory(p)
		if err != nil {
			return 0, unsafe.Pointer(l.statusOf(fmt.Errorf("%s: %w", p.Name, err)))
		}
		out[i] = unsafe.Pointer(f.c)
	}
	return count, nil
}

// hosting returns the Library of the ORT that is loading us. That holds its
// environment's lock meanwhile, so a new Library does not join the environment.
func hosting(base *C.OrtApiBase) (*Library, error) {
	l, err := newLibrary(base, "the program's ONNX Runtime")
	if err != nil {
		return nil, err
	}
	for image := range dl.Exporting(thrower()) { // the reference is kept
		l.throw = image.Symbol(thrower())
		break
	}
	libraries.Lock()
	defer libraries.Unlock()
	for _, known := range libraries.byEntry {
		if known.api == l.api {
			return known, nil
		}
	}
	libraries.byEntry[uintptr(unsafe.Pointer(base))] = l
	return l, nil
}
