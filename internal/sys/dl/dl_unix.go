//go:build unix

package dl

/*
#cgo linux LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// dlerror belongs to a thread, so it is read in the same call.
static uintptr_t ortshim_dlopen(const char *path, int flags, char **error) {
	void *handle = dlopen(path, flags);
	const char *message = handle ? NULL : dlerror();
	*error = message ? strdup(message) : NULL;
	return (uintptr_t)handle;
}

// Set while the thread makes a lookup of ours, for those who watch the program's.
__thread volatile int ortshim_own_lookup __attribute__((tls_model("initial-exec")));

static uintptr_t ortshim_dlsym(uintptr_t handle, const char *name) {
	ortshim_own_lookup = 1;
	void *addr = dlsym((void *)handle, name);
	ortshim_own_lookup = 0;
	return (uintptr_t)addr;
}

static void ortshim_dlclose(uintptr_t handle) { dlclose((void *)handle); }

static const char *ortshim_dlowner(uintptr_t addr) {
	Dl_info info;
	return dladdr((void *)addr, &info) ? info.dli_fname : NULL;
}
*/
import "C"

import (
	"errors"
	"iter"
	"unsafe"
)

// Open loads the library at path, or searches for a bare name as the system
// does. It resolves every symbol at once, so a missing one is an error now and
// not a crash later.
func Open(path string) (Image, error) {
	if err := checkFile(path); err != nil {
		return Image{}, err
	}
	return open(path, C.RTLD_NOW)
}

func open(path string, flags C.int) (Image, error) {
	var name *C.char // nil for the program itself
	if path != "" {
		name = C.CString(path)
		defer C.free(unsafe.Pointer(name))
	}
	var message *C.char
	handle := C.ortshim_dlopen(name, flags, &message)
	defer C.free(unsafe.Pointer(message))
	if handle == 0 {
		return Image{}, errors.New(C.GoString(message))
	}
	return Image{path, uintptr(handle)}, nil
}

// Exporting yields each loaded library that itself defines the symbol. The
// caller owns the references.
func Exporting(symbol string) iter.Seq[Image] {
	return func(yield func(Image) bool) {
		for _, path := range loadedPaths() {
			image, err := open(path, C.RTLD_LAZY|C.RTLD_NOLOAD)
			if err != nil {
				continue // unloaded meanwhile, or not a file
			}
			// A lookup also searches the library's dependencies.
			if addr := image.Symbol(symbol); addr == 0 || PathOf(addr) != path {
				image.Close()
			} else if !yield(image) {
				return
			}
		}
	}
}

// PathOf returns the path of the library or program that holds an address, or "".
func PathOf(addr uintptr) string { return C.GoString(C.ortshim_dlowner(C.uintptr_t(addr))) }

// Holding returns the library that holds an address, or else the program.
func Holding(addr uintptr) Image {
	path := PathOf(addr)
	image, err := open(path, C.RTLD_LAZY|C.RTLD_NOLOAD)
	if err != nil {
		image, _ = open("", C.RTLD_LAZY)
	}
	return Image{path, image.handle}
}

// Symbol returns the address of a symbol of the library or of one that it
// depends on, or zero.
func (i Image) Symbol(symbol string) uintptr {
	name := C.CString(symbol)
	defer C.free(unsafe.Pointer(name))
	return uintptr(C.ortshim_dlsym(C.uintptr_t(i.handle), name))
}

// Close drops the reference.
func (i Image) Close() { C.ortshim_dlclose(C.uintptr_t(i.handle)) }
