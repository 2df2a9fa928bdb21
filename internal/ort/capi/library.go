// Package capi holds every call into ONNX Runtime (ORT), and every table
// handed to it.
//
// Invariant: what ORT has been given stays valid for the life of the process.
// Sessions keep calling an allocator after it is unregistered, and outputs call
// it after their session is gone. So libraries are never unloaded, and
// environments, allocators and memory infos are never released.
package capi

// #include "abi_core.h"
// #include "loop.h"
import "C"

import (
	"fmt"
	"iter"
	"os"
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/dl"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

const (
	// apiVersion is the oldest that has all we need, so that we force no upgrade.
	apiVersion = 23
	// Accepted says which releases of ORT work.
	Accepted = "ONNX Runtime 1.23 or newer"

	entryPoint = "OrtGetApiBase"
	// standInMark tells libortshim.so, which has that entry point too, from an ORT.
	standInMark = "ortshim_open"
)

// A Library is one copy of ORT in the process, with its environment. It is
// safe for concurrent use.
type Library struct {
	Path, Version string

	base  *C.OrtApiBase
	api   *C.OrtApi
	env   *C.OrtEnv         // nil until Join
	throw uintptr           // see thrower
	loop  *C.ortshim_frames // see LearnLoops

	learn    sync.Once
	learnErr error

	mu         sync.Mutex
	infos      map[memoryinfo.Info]*C.OrtMemoryInfo
	allocators map[*pool.Pool]*C.OrtAllocator
}

var libraries = struct {
	sync.Mutex
	byEntry map[uintptr]*Library
}{byEntry: map[uintptr]*Library{}}

// Open loads the ORT at path. Opening one file twice, by any path, gives the
// same Library.
func Open(path string) (*Library, error) {
	DefaultTelemetryOff()
	image, err := dl.Open(path)
	if err != nil {
		return nil, fmt.Errorf("load %q: %w; want %s", path, err, Accepted)
	}
	return join(image)
}

// Loaded returns every copy of ORT that anyone has loaded into the process, or
// else the one that was given to [Adopt].
func Loaded() ([]*Library, error) {
	if lib := adopted.Load(); lib != nil {
		return []*Library{lib}, nil
	}
	var found []*Library
	for image := range exporting() {
		lib, err := join(image)
		if err != nil {
			return nil, err
		}
		found = append(found, lib)
	}
	return found, nil
}

// exporting yields the ORTs that are libraries. The caller owns the references.
func exporting() iter.Seq[dl.Image] {
	return func(yield func(dl.Image) bool) {
		for image := range dl.Exporting(entryPoint) {
			if image.Symbol(standInMark) != 0 {
				image.Close()
			} else if !yield(image) {
				return
			}
		}
	}
}

// join returns the Library in image, and takes over the reference to that.
func join(image dl.Image) (lib *Library, err error) {
	entry := image.Symbol(entryPoint)
	libraries.Lock()
	defer libraries.Unlock()
	if lib = libraries.byEntry[entry]; lib != nil {
		image.Close()
		return lib, nil
	}
	if lib, err = start(image, entry); err != nil {
		image.Close()
		return nil, fmt.Errorf("load %q: %w", image.Path, err)
	}
	libraries.byEntry[entry] = lib
	return lib, nil
}

func start(image dl.Image, entry uintptr) (*Library, error) {
	if image.Symbol(standInMark) != 0 {
		return nil, fmt.Errorf("it is ortshim's own library; want %s", Accepted)
	}
	if entry == 0 {
		return nil, fmt.Errorf("it has no %s, so it is not %s", entryPoint, Accepted)
	}
	base := C.ortshim_GetApiBase(C.uintptr_t(entry))
	if base == nil {
		return nil, fmt.Errorf("its %s gives nothing; want %s", entryPoint, Accepted)
	}
	l, err := newLibrary(base, image.Path)
	if err != nil {
		return nil, err
	}
	l.throw = image.Symbol(thrower())
	if guest.Load() {
		return l, nil
	}
	return l, l.Join()
}

// Join takes a reference to ORT's one environment, which it creates if there is
// none. Only a guest need call it.
func (l *Library) Join() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.env != nil {
		return nil
	}
	id := C.CString("ortshim")
	defer C.free(unsafe.Pointer(id))
	var env *C.OrtEnv
	if err := l.check(C.ortshim_CreateEnv(l.api, C.ORT_LOGGING_LEVEL_ERROR, id, &env)); err != nil {
		return err
	}
	l.env = env
	if os.Getenv(telemetrySwitch) == "1" { // Windows builds ignore the switch
		return l.check(C.ortshim_DisableTelemetryEvents(l.api, env))
	}
	return nil
}

// newLibrary returns a Library with no environment and no thrower.
func newLibrary(base *C.OrtApiBase, path string) (*Library, error) {
	l := &Library{
		Path:       path,
		Version:    C.GoString(C.ortshim_GetVersionString(base)),
		base:       base,
		api:        C.ortshim_GetApi(base, apiVersion),
		infos:      map[memoryinfo.Info]*C.OrtMemoryInfo{},
		allocators: map[*pool.Pool]*C.OrtAllocator{},
	}
	if l.api == nil {
		return nil, fmt.Errorf("it is version %q, without API %d; want %s", l.Version, apiVersion, Accepted)
	}
	l.loop = &zeroed[C.ortshim_frames](1)[0]
	return l, nil
}

const telemetrySwitch = "ORT_DISABLE_TELEMETRY"

// DefaultTelemetryOff turns ORT's telemetry off unless the user has chosen.
// ORT reads the setting once, so this must come before it starts.
func DefaultTelemetryOff() {
	if os.Getenv(telemetrySwitch) == "" {
		_ = os.Setenv(telemetrySwitch, "1") // fails only for a malformed name
	}
}
