// Package cclient compiles C into the running process, so that tests and
// benchmarks can call ortshim as C does: from foreign threads and forked
// children, and through ORT's real header.
package cclient

/*
#include <stdint.h>

static uintptr_t ortshim_cclient_call(uintptr_t f, const uintptr_t *a) {
	return ((uintptr_t (*)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t))f)(a[0], a[1], a[2], a[3], a[4], a[5]);
}
*/
import "C"

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/dl"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
)

// Compile builds C source into a shared library at path, with $CC. The source
// may include onnxruntime_c_api.h, which comes from the yalue module.
func Compile(path, source string, flags ...string) error {
	headers, err := exec.Command("go", "list", "-f", "{{.Dir}}", "github.com/yalue/onnxruntime_go").Output()
	if err != nil {
		return fmt.Errorf("find ORT's header: %w", err)
	}
	cc := exec.Command(cmp.Or(os.Getenv("CC"), "cc"), append([]string{
		"-shared", "-fPIC", "-pthread", "-O2", "-Wall", "-Werror",
		"-I", strings.TrimSpace(string(headers)), "-o", path, "-x", "c", "-",
	}, flags...)...)
	cc.Stdin = strings.NewReader(source)
	if output, err := cc.CombinedOutput(); err != nil {
		return fmt.Errorf("compile C: %w\n%s", err, output)
	}
	return nil
}

// A Client is C code in the process.
type Client struct{ image dl.Image }

// Load compiles and loads C source.
func Load(source string, flags ...string) (Client, error) {
	dir, err := os.MkdirTemp("", "cclient")
	if err != nil {
		return Client{}, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "client.so")
	if err := Compile(path, source, flags...); err != nil {
		return Client{}, err
	}
	return Open(path)
}

// Open loads a library that [Compile] built.
func Open(path string) (Client, error) {
	image, err := dl.Open(path)
	return Client{image}, err
}

// Call calls a function that takes up to six integers or C pointers.
func (c Client) Call(name string, args ...uintptr) uintptr {
	function := c.image.Symbol(name)
	if function == 0 {
		panic("cclient: no function " + name)
	}
	var words [6]C.uintptr_t
	for i, arg := range args {
		words[i] = C.uintptr_t(arg)
	}
	return uintptr(C.ortshim_cclient_call(C.uintptr_t(function), &words[0]))
}

// Text calls a function that returns a string, or NULL for an empty one.
func (c Client) Text(name string, args ...uintptr) string {
	return C.GoString((*C.char)(vm.Pointer(c.Call(name, args...))))
}

// String returns a copy of s for C, which is never freed.
func String(s string) uintptr { return uintptr(unsafe.Pointer(C.CString(s))) }
