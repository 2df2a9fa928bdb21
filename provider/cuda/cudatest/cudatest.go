// Package cudatest puts a strict fake of NVIDIA's driver under tests. The fake
// is C, and is described in fake/fake.h. It runs on Linux.
package cudatest

import (
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
)

// Embedding the source makes the go command run tests again when it changes.
//
//go:embed fake
var _ embed.FS

// Hardware reports whether tests are to use the system's driver, as they are
// when $ORTSHIM_TEST_GPU is 1. Only tests named TestGPU… or TestProvider… heed it.
func Hardware() bool { return os.Getenv("ORTSHIM_TEST_GPU") == "1" }

// A Fake is one copy of the fake driver, with devices of its own.
type Fake struct {
	Library string // its path

	client    cclient.Client
	underlies bool
}

var build = sync.OnceValues(func() ([]byte, error) {
	here, err := exec.Command("go", "list", "-f", "{{.Dir}}", "github.com/ortshim/go-ortshim/provider/cuda/cudatest").Output()
	if err != nil {
		return nil, fmt.Errorf("find the fake driver's source: %w", err)
	}
	dir, err := os.MkdirTemp("", "fakecuda")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	script, library := filepath.Join(strings.TrimSpace(string(here)), "fake", "build.sh"), filepath.Join(dir, "libcuda.so.1")
	if output, err := exec.Command("sh", script, library).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build the fake driver: %w\n%s", err, output)
	}
	return os.ReadFile(library)
})

// write returns the path of a new copy of the fake, which lasts for the test.
func write(t testing.TB) string {
	t.Helper()
	image, err := build()
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "libcuda.so.1")
	require.NoError(t, os.WriteFile(path, image, 0o755))
	return path
}

// New loads a fake. The test fails if it leaves a breach of the driver's rules
// that it has not taken with Breaches.
func New(t testing.TB) *Fake {
	t.Helper()
	f := &Fake{Library: write(t)}
	var err error
	f.client, err = cclient.Open(f.Library)
	require.NoError(t, err)
	f.Set("collect", 1)
	f.watch(t)
	return f
}

func (f *Fake) watch(t testing.TB) {
	t.Cleanup(func() { assert.Empty(t, f.Breaches(), "breaches of the driver's rules") })
}

func (f *Fake) variable(name string) *atomic.Uint64 {
	addr := f.client.Call("fake_cuda_variable", cclient.String(name))
	if addr == 0 {
		panic("cudatest: fake.h has no variable " + name)
	}
	return (*atomic.Uint64)(vm.Pointer(addr))
}

// Get reads one of the variables in fake.h.
func (f *Fake) Get(name string) uint64 { return f.variable(name).Load() }

// Set writes one of the variables in fake.h.
func (f *Fake) Set(name string, value uint64) { f.variable(name).Store(value) }

// FailCall makes the nth call from now, counting from 1, fail with a CUresult.
func (f *Fake) FailCall(n, code uint64) {
	f.Set("fail_with", code)
	f.Set("fail_at", f.Get("calls")+n)
}

// Breaches returns and forgets the breaches so far, a line each.
func (f *Fake) Breaches() string { return f.client.Text("fake_cuda_breaches") }

// Call calls one of the fake's functions directly.
func (f *Fake) Call(name string, args ...uintptr) uintptr { return f.client.Call(name, args...) }

var system *Fake

// System returns the fake that stands for the system's driver, or nil on
// [Hardware]. The loader finds the first library of a name, so this must come
// before any call to New. Tests that use it must not run in parallel.
func System(t testing.TB) *Fake {
	t.Helper()
	switch {
	case Hardware():
	case system == nil:
		system = New(t)
	default:
		system.watch(t)
	}
	return system
}
