// Package capi makes the calls into ONNX Runtime (ORT). Its abi_*.h files declare
// ORT's C interface for the packages beside it too.
//
// Invariant: what ORT has been given stays valid for the life of the process.
// Sessions keep calling an allocator after it is unregistered, and outputs call
// it after their session is gone. So libraries are never unloaded, and
// allocators and memory infos are never released.
package capi

// #cgo CFLAGS: -I${SRCDIR}/../scope
// #include "abi_core.h"
import "C"

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/cmem"
	"github.com/ortshim/go-ortshim/internal/sys/dl"
	"github.com/ortshim/go-ortshim/internal/sys/fork"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/memoryinfo"
)

const (
	// apiVersion is the oldest that has all we need, so that we force no upgrade.
	apiVersion = 23
	// Accepted says which releases of ORT work.
	Accepted = "ONNX Runtime 1.23 or newer"
)

// A Base is the address of an OrtApiBase, which tells one copy of ORT from another.
type Base uintptr

func baseFrom(entry uintptr) Base {
	return Base(unsafe.Pointer(C.ortshim_GetApiBase(C.uintptr_t(entry))))
}

func (b Base) c() *C.OrtApiBase { return (*C.OrtApiBase)(vm.Pointer(uintptr(b))) }

// Table returns the address of the OrtApi that programs get for a version, or zero.
func (b Base) Table(version int) uintptr {
	return uintptr(unsafe.Pointer(C.ortshim_GetApi(b.c(), C.uint32_t(version))))
}

// Path returns the file that holds this copy of ORT. It need not be a library of
// its own: Python's is part of a module.
func (b Base) Path() string { return dl.PathOf(uintptr(unsafe.Pointer(b.c().GetApi))) }

// A Library is one copy of ORT in the process, with its environment. It is
// safe for concurrent use.
type Library struct {
	Identity
	api *C.OrtApi

	mu    sync.Mutex
	env   *C.OrtEnv // nil until KeepEnv
	infos map[memoryinfo.Info]*C.OrtMemoryInfo
}

// An Identity is the part of a [Library] that never changes.
type Identity struct {
	Path, Version string
	Base          Base
	// API is the address of a copy of the OrtApi as ORT made it. Calls through it
	// pass our hooks by.
	API uintptr
	// Thrower is the address of the C++ runtime's function that throws a
	// std::runtime_error, or zero. ORT turns that into a status as it does its own
	// arena's exception, and unlike std::bad_alloc it carries the cause.
	Thrower uintptr
}

var (
	identities = fork.NewMap[Base, Identity]("libraries")
	libraries  sync.Map // of *Library, by Base
)

// At returns the Library that has a base. It asks nothing of ORT's environment, so
// it may be called while ORT holds that locked.
func At(base Base) (*Library, error) {
	if l, ok := libraries.Load(base); ok {
		return l.(*Library), nil
	}
	id, inherited := identities.Load(base)
	if !inherited {
		var err error
		if id, err = identify(base); err != nil {
			return nil, err
		}
	}
	l, raced := libraries.LoadOrStore(base, &Library{
		Identity: id, api: (*C.OrtApi)(vm.Pointer(id.API)), infos: map[memoryinfo.Info]*C.OrtMemoryInfo{},
	})
	if !raced {
		identities.Store(base, id)
	}
	return l.(*Library), nil
}

func identify(base Base) (Identity, error) {
	id, table := Identity{Base: base, Version: C.GoString(C.ortshim_GetVersionString(base.c()))}, uintptr(0)
	if id.AtLeast(apiVersion) {
		table = base.Table(apiVersion)
	}
	if table == 0 {
		return id, fmt.Errorf("it is version %q, without API %d; want %s", id.Version, apiVersion, Accepted)
	}
	slots := cmem.New[[C.ORTSHIM_SLOTS]uintptr]()
	*slots = *(*[C.ORTSHIM_SLOTS]uintptr)(vm.Pointer(table))
	image := dl.Holding(table) // the reference is kept
	id.Path, id.API, id.Thrower = image.Path, uintptr(unsafe.Pointer(slots)), image.Symbol(thrower())
	return id, nil
}

func thrower() string {
	switch runtime.GOOS {
	case "darwin":
		return "_ZNSt3__121__throw_runtime_errorEPKc"
	case "windows":
		return "?_Xruntime_error@std@@YAXPEBD@Z"
	default:
		return "_ZSt21__throw_runtime_errorPKc"
	}
}

// AtLeast reports whether ORT is of release 1.minor or later. Asking it for an API
// that it lacks would make it complain on standard error.
func (id Identity) AtLeast(minor int) bool {
	var has [2]int
	_, err := fmt.Sscanf(id.Version, "%d.%d", &has[0], &has[1])
	return err == nil && slices.Compare(has[:], []int{1, minor}) >= 0
}
