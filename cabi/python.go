//go:build linux

package main

/*
#include "bridge.h"

static void ortshim_run_python(uintptr_t ensure, uintptr_t run, uintptr_t release, const char *source) {
  int state = ((int (*)(void))ensure)();
  ((int (*)(const char *, void *))run)(source, NULL);
  ((void (*)(int))release)(state);
}
*/
import "C"

import (
	"strings"
	"sync/atomic"

	"github.com/ortshim/go-ortshim/internal/sys/cmem"
	"github.com/ortshim/go-ortshim/internal/sys/dl"
	"github.com/ortshim/go-ortshim/python"
)

// Python's module calls its ORT without the C API, so only the Python package can
// reach its sessions. A program that has not asked for that is given it here.

func isPython(path string) bool { return strings.Contains(path, "onnxruntime_pybind11_state") }

// hasPackage says that the package is there, or on its way. No thread waits for it,
// since one that did might hold the GIL.
var hasPackage atomic.Bool

//export ortshim_go_importing
func ortshim_go_importing() { bootstrap(true) }

func bootstrap(everySession bool) {
	if hasPackage.Swap(true) {
		return
	}
	program := dl.Holding(0)
	defer program.Close()
	ensure, run, release := program.Symbol("PyGILState_Ensure"), program.Symbol("PyRun_SimpleStringFlags"), program.Symbol("PyGILState_Release")
	if ensure == 0 || run == 0 || release == 0 { // but ORT's module needs them too
		return
	}
	source := C.CString(python.Bootstrap(everySession))
	defer cmem.Free(source)
	C.ortshim_run_python(C.uintptr_t(ensure), C.uintptr_t(run), C.uintptr_t(release), source)
}
