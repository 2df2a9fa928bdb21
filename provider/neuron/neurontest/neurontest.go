// Package neurontest loads a strict fake of libnrt, so that code above it can be
// tested without a device. It needs Linux and a C compiler. The fake, and the
// text format of its models, is described in fake/libnrt.c.
package neurontest

import (
	_ "embed"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
	"github.com/ortshim/go-ortshim/provider/neuron"
)

//go:embed fake/libnrt.c
var source string

// A Fake is one copy of the library: a machine with two visible cores of 1 GiB.
type Fake struct {
	Path   string // for [neuron.Open]
	client cclient.Client
}

// The loader answers a bare name with the first library that has that soname.
var shared = sync.OnceValues(func() (cclient.Client, error) {
	return cclient.Load(source, "-O1", "-Wl,-soname,libnrt.so.1")
})

var nameless = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "neurontest")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "fake.so")
	if err := cclient.Compile(path, source, "-O1"); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
})

// Shared returns the fake that neuron.Open("") finds from now on. The test fails
// if the library has been misused.
func Shared(t testing.TB) Fake {
	t.Helper()
	client, err := shared()
	require.NoError(t, err)
	f := Fake{client: client}
	t.Cleanup(func() { assert.Empty(t, f.Misuse(), "libnrt was misused") })
	return f
}

// New returns a fake of the test's own. The test fails if it misuses the library
// or leaves any object behind.
func New(t testing.TB) Fake {
	t.Helper()
	f := load(t)
	t.Cleanup(func() {
		assert.Empty(t, f.Misuse(), "libnrt was misused")
		assert.Zero(t, f.Get(Live), "objects were left in libnrt")
	})
	return f
}

func load(t testing.TB) Fake {
	t.Helper()
	library, err := nameless()
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "libnrt.so.1")
	require.NoError(t, os.WriteFile(path, library, 0o700))
	client, err := cclient.Open(path)
	require.NoError(t, err)
	return Fake{path, client}
}

// Core opens the fake and returns one of its cores.
func (f Fake) Core(t testing.TB, id int) *neuron.Core {
	t.Helper()
	runtime, err := neuron.Open(f.Path)
	require.NoError(t, err)
	core, err := runtime.Core(id)
	require.NoError(t, err)
	return core
}

// A Variable is a setting or a counter of the fake.
type Variable string

// The settings.
const (
	Minor    Variable = "minor"    // of the version
	Cores    Variable = "cores"    // visible, up to 8
	Capacity Variable = "capacity" // bytes on each core
	Busy     Variable = "busy"     // 1 if another process holds the cores
)

// The counters.
const (
	Calls       Variable = "calls" // that have a status
	Inits       Variable = "inits"
	Allocations Variable = "allocations" // of memory, so not of slices
	Reads       Variable = "reads"
	Writes      Variable = "writes"
	Copies      Variable = "copies"
	Executions  Variable = "executions"
	Live        Variable = "live" // tensors, sets, models and descriptions
)

// Get returns a variable.
func (f Fake) Get(v Variable) int {
	return int(f.client.Call("fake_nrt_get", cclient.String(string(v))))
}

// Set sets a variable.
func (f Fake) Set(v Variable, value int) {
	f.client.Call("fake_nrt_set", cclient.String(string(v)), uintptr(value))
}

// Fail makes the nth call from now return status and do nothing. The next is the
// first, and zero cancels a failure that has yet to happen.
func (f Fake) Fail(n int, status neuron.Status) {
	f.Set("fail_with", int(status))
	f.Set("fail_at", f.Get(Calls)+n)
}

// FailEach runs scenario with its first call to libnrt failing, then its second,
// and so on until one makes too few calls. It gives each outcome to check, and
// returns how many calls it made fail.
func (f Fake) FailEach(t testing.TB, status neuron.Status, scenario func() error, check func(error)) int {
	t.Helper()
	defer f.Fail(0, 0)
	for n := 1; ; n++ {
		before := f.Get(Calls)
		f.Fail(n, status)
		err := scenario()
		if f.Get(Calls)-before < n {
			require.NoError(t, err)
			return n - 1
		}
		check(err)
	}
}

// Misuse returns the first rule that was broken, if any.
func (f Fake) Misuse() string { return f.client.Text("fake_nrt_misuse") }
